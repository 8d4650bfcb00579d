"""Convolution in a half to a quarter of the multiplications, as plain matrix products.

Input and kernel are taken to a basis in which convolving is multiplying point by point, and the product is
taken back. Tensors are steps (one axis or two) by rows by channels, so that nothing needs transposing.
"""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np
import tensorflow as tf

# Outside these limits, the transforms cost more than they save.
MIN_CHANNELS = 16
MAX_STEPS = 64

type Transforms = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Matrices from steps to (point, tile), from the kernel to points, and from (point, tile) back to steps."""


def convolve(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """With "same" padding. The kernel is laid out as in Keras."""
    is_worthwhile = x.shape[-1] >= MIN_CHANNELS and max(x.shape[:-2]) <= MAX_STEPS
    return _by_transforms(x, kernel) if is_worthwhile else _by_patches(x, kernel)


def _by_patches(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    *sizes, n_in, n_out = kernel.shape
    steps = x.shape[:-2]
    padded = tf.pad(x, [((size - 1) // 2, size // 2) for size in sizes] + [(0, 0)] * 2)
    shifted = [tf.slice(padded, [*shift, 0, 0], [*steps, -1, -1]) for shift in product(*map(range, sizes))]
    patches = tf.reshape(tf.concat(shifted, -1), (-1, len(shifted) * n_in))
    return tf.reshape(patches @ tf.reshape(kernel, (-1, n_out)), (*steps, -1, n_out))


def _by_transforms(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    *sizes, n_in, n_out = kernel.shape
    steps = x.shape[:-2]
    transforms = _winograd if max(sizes) <= 3 else _fourier
    of_input, of_kernel, back = zip(*map(transforms, steps, sizes, strict=True), strict=True)
    # Tiles along the last axis share one product. Those along an earlier axis each need the kernel's copy.
    copies = [len(a) // len(b) for a, b in zip(of_input[:-1], of_kernel, strict=False)] + [1]
    kernel = _along_axes(kernel, [np.repeat(b, n, axis=0) for b, n in zip(of_kernel, copies, strict=True)])
    kernel = tf.reshape(kernel, (-1, n_in, n_out))
    products = tf.reshape(_along_axes(x, of_input), (kernel.shape[0], -1, n_in)) @ kernel
    return tf.reshape(_along_axes(products, back), (*steps, -1, n_out))


def _along_axes(x: tf.Tensor, matrices: Sequence[np.ndarray]) -> tf.Tensor:
    """Applies one matrix to each leading axis."""
    for axis, matrix in enumerate(matrices):
        before = [prod(len(each) for each in matrices[:axis])] if axis else []
        left = np.broadcast_to(matrix, (*before, *matrix.shape)).astype(np.float32)
        x = tf.matmul(left, tf.reshape(x, (*before, matrix.shape[1], -1)))
    return x


def _winograd(n_steps: int, size: int) -> Transforms:
    """Tiles of four steps, as polynomials evaluated at small integers and infinity (Lavin and Gray 2016)."""
    n_tiles = -(-n_steps // 4)
    tile = -(-n_steps // n_tiles)
    n_points = tile + size - 1

    def powers(n: int) -> np.ndarray:
        return np.vstack([np.vander([0, 1, -1, 2, -2][: n_points - 1], n, increasing=True), np.eye(n)[-1]])

    of_input = np.zeros((n_points, n_tiles, n_tiles * tile + size - 1))
    back = np.zeros((n_tiles * tile, n_points, n_tiles))
    for i in range(n_tiles):
        of_input[:, i, i * tile : i * tile + n_points] = np.linalg.inv(powers(n_points)).T
        back[i * tile : (i + 1) * tile, :, i] = powers(tile).T
    padding = (size - 1) // 2
    of_input = of_input[:, :, padding : padding + n_steps]
    return of_input.reshape(-1, n_steps), powers(size), back[:n_steps].reshape(n_steps, -1)


def _fourier(n_steps: int, size: int) -> Transforms:
    """One tile, with three real products for each complex one. Unlike Winograd's, it suits long kernels."""
    period = n_steps + size // 2
    of_input, of_kernel, back = [], [], []
    for frequency in range(period // 2 + 1):
        turn = 2j * np.pi * frequency / period
        x, w = np.exp(-turn * np.arange(n_steps)), np.exp(turn * (np.arange(size) - (size - 1) // 2))
        n_products, scale = (1, 1 / period) if 2 * frequency % period == 0 else (3, 2 / period)
        of_input += [x.real, x.imag, x.real + x.imag][:n_products]
        of_kernel += [w.real, w.imag, w.real + w.imag][:n_products]
        back += [scale * y for y in (x.real - x.imag, -x.real - x.imag, x.imag)][:n_products]
    return np.array(of_input), np.array(of_kernel), np.array(back).T
