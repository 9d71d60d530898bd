# The search also decides how much is frozen.
freeze: null # or a list of parts, such as [layers.0]; globs work too
freezings:
  nothing: []
  recurrence: ["*.weight_hh*"]
  first_layer: [layers.0]
  all_but_head: [layers]
space:
  learning_rate: {low: 0.0002, high: 0.004, log: true} # faster rates wipe out what was pretrained
  l2: {low: 1.0e-5, high: 0.05, log: true}
  optimiser: ${network.rates.optimiser}
iterations: 500 # the most; the sweep picks the count
batch_rows: 1536 # 1 means one labelled row an iteration
check_every: 10
patience: 50
lesson: 0 # iterations on the rows of the calibrated and corrected simulator, before the plant's
rescale: true # first match each output's mean and spread to the plant's
anchored: true # L2 pulls towards the pretrained weights, not towards zero
extra_rows: 0 # from the calibrated simulator, corrected by MEM
