"""Neural networks and their training engine. TensorFlow reads these variables when it first loads."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Several workers may share one GPU.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# The number of threads decides the order of sums, so with one a fit is the same in a worker and outside it.
# A plain Keras baseline must undo this, with `tf.config.threading`, before its first operation.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
os.environ.setdefault("PJRT_NPROC", "1")
# Where oneDNN is on by default, it announces itself whatever the log level, and changes the order of sums.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
