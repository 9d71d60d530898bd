# Every setting and its default. Put your own choices in params.yaml or on the command line.
defaults:
  - _self_
  - simulator: none
  - finetune: searched
  - model: auto
  - candidates: [plain, physics, neural, hybrid]
  - search: default
  - process: glycerin
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
out: null # `simshot run` then makes a folder under runs/; `dvc repro` always writes to out/

query:
  train: null # a file, or a list of files to join in time
  test: null # without it, the latest rows or whole runs are held out
  shots: null # use only this many first labelled rows
  builtin: null # data that the process brings, used when there is no `train`
  test_share: 0.2
  test_runs: [] # hold out these runs instead
  folds: 5

screening: # sets aside typos, markers such as 9999, shutdowns and frozen sensors
  enabled: true
  keep: [] # variables, or faults by the names that the report gives them

support:
  rows: 40000
  widen: 0.25 # share of each training range that is added at both ends

budget:
  calls: null # the most cases to ask of the simulator, or unlimited; null emulates one that is slow
  folder: null # where solved cases are kept; null means .simshot/cases, or for `simshot.fit` memory
  check_units: true # refuse a simulator whose results seem to be in another unit

network:
  ignore: [] # inputs that the networks may not read
  rates:
    learning_rate: {low: 0.001, high: 0.05, log: true}
    l2: {low: 1.0e-8, high: 1.0e-3, log: true}
    optimiser: [adam, rmsprop, sgd]
  sizes:
    layers: {low: 1, high: 2}
    nodes: [16, 24, 32, 48]

pretrain:
  iterations: 200 # of each trial
  final_iterations: 2500 # of the best trial's settings, trained again
  reading_bias: 0.3 # random offsets on readings, as a share of their spread
  batch_rows: 1536

scratch: # networks that learn from the plant's rows alone
  iterations: 500
  batch_rows: 1536
  check_every: 10
  patience: 100

calibration:
  starts: 3

learning_curve:
  seeds: 0 # experiment=learning_curve switches it on

advice:
  problems: {}
  free: null # the variables that may move; null means the manipulated ones
  largest_move: 0.2 # as a share of each variable's limits

trainer:
  accelerator: cpu # or auto, cuda, mps

workers:
  count: null # null means one for each core, up to six
  ray: null # HOST:PORT of a Ray cluster's head, to run trials, folds and multirun jobs there

hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: .simshot/sweeps}
  job: {chdir: false}
