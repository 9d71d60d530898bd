# @package _global_
# The protocol of Processes 12 (2024) 661, except that nothing is chosen on test rows.
defaults:
  - override /model: fsl_lstm

model:
  baselines: [lstm, fnn, rnn, narx, ridge, simulator]
support: {rows: 1000}
network:
  ignore: [boilup, evaporator_heating] # leaves the paper's ten inputs
pretrain: {reading_bias: 0}
finetune:
  lesson: 0
  rescale: false
  anchored: false
  space:
    learning_rate: {high: 0.05} # the paper's best is 0.0095
    l2: {low: 1.0e-8, high: 1.0e-3}
  batch_rows: 1
  patience: 100
  freezings: {nothing: null} # some part is always frozen
