# A made-up process, with the least training that still uses every stage.
process: reactor
model: fsl_lstm
model.contenders: [fsl_lstm, calibrated]
model.baselines: []
experiment: smoke
seed: null
query:
  train: plant.csv
  test: null
  folds: 2
support: {rows: 200}
workers: {count: 1}
