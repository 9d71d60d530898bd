# Your choices. They override conf/, and the command line overrides them. A key below is unused while null.
# Any other setting can be added, nested or dotted: `search.trials: 20`.
process: glycerin
simulator: null
model: null
finetune: null
search: null
experiment: null
seed: null
query:
  train: null
  test: null
  shots: null
