title: Which network to trust on gappy trajectories
description: >
  After Javidi et al. (2022). Nine networks on simulated series whose classes differ in magnitude or
  in shape, beside two simple models and the best AUC that any model could reach.

simulation:
  kind: [magnitude, shape]
  effect: [0.25, 0.75, 1.25, 1.75, 2.25, 2.75]
  dispersion: [0.25, 0.6, 0.95, 1.3, 1.65, 2.0]
  missingness: [0, 0.1, 0.25, 0.5]
  irregularity: [none, moderate, high]
  imbalance: [1, 0.75, 0.5, 0.25]

models:
  # The paper's comparison, with gaps filled forwards and then backwards.
  - {model: mlp, tune: true, settings: {gaps: filled}}
  - {model: fcnn, tune: true, settings: {gaps: filled}}
  - {model: tsf_mlp, tune: true, settings: {gaps: filled}}
  - {model: tsf_cnn, tune: true, settings: {gaps: filled}}
  - {model: gaf_cnn, tune: true, settings: {gaps: filled}}
  - {model: resnet, tune: true, settings: {gaps: filled}}
  - {model: rnn_fcn, tune: true, settings: {gaps: filled}}
  - {model: c_rnn, tune: true, settings: {gaps: filled}}
  - {model: transformer, tune: true, settings: {gaps: filled}}
  # The same networks, told where the gaps are.
  - {model: mlp, name: mlp_aware, tune: true}
  - {model: fcnn, name: fcnn_aware, tune: true}
  - {model: tsf_mlp, name: tsf_mlp_aware, tune: true}
  - {model: tsf_cnn, name: tsf_cnn_aware, tune: true}
  - {model: gaf_cnn, name: gaf_cnn_aware, tune: true}
  - {model: resnet, name: resnet_aware, tune: true}
  - {model: rnn_fcn, name: rnn_fcn_aware, tune: true}
  - {model: c_rnn, name: c_rnn_aware, tune: true}
  - {model: transformer, name: transformer_aware, tune: true}
  - logistic
  - lightgbm

validation: {hold_out: 0.3, folds: 3}

profiles:
  quick:
    conditions: 2
    references: 1
    experiment_splits: 1
    epochs: 8
    tune: false
    models: [mlp, fcnn, tsf_mlp, tsf_cnn, gaf_cnn, resnet, rnn_fcn, c_rnn, transformer, mlp_aware,
             logistic, lightgbm]
