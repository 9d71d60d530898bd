# `options` names a section whose values all become arguments.
fsl_lstm:
  _target_: simshot.models.neural.finetuned.FineTuned
  needs_pretraining: true
  auto: false
  options: ${finetune}
lstm: &scratch
  _target_: simshot.models.neural.scratch.Scratch
  architecture: lstm
  auto: false
  options: ${scratch}
  ignore: ${network.ignore}
  space:
    layers: ${network.sizes.layers}
    nodes: ${network.sizes.nodes}
    learning_rate: ${network.rates.learning_rate}
    l2: ${network.rates.l2}
    optimiser: ${network.rates.optimiser}
rnn: {<<: *scratch, architecture: rnn}
fnn: {<<: *scratch, architecture: fnn}
narx: {<<: *scratch, architecture: narx}
