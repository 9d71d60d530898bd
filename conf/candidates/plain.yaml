# Models that need no simulator and no search. `auto` says where model=auto tries one: see docs/models.md.
linear:
  _target_: simshot.models.gaussian_process.Linear
gaussian_process:
  _target_: simshot.models.gaussian_process.GaussianProcess
gaussian_process_log:
  _target_: simshot.models.gaussian_process.GaussianProcess
  logarithmic: true
few_inputs:
  _target_: simshot.models.few_inputs.FewInputs
  most_inputs: 10
  auto: [steady, curve] # it takes errors for independent, which those of a time series are not
few_inputs_log:
  _target_: simshot.models.few_inputs.FewInputs
  most_inputs: ${candidates.few_inputs.most_inputs}
  logarithmic: true
  auto: [steady, curve]
trees:
  _target_: simshot.models.trees.Trees
ridge:
  _target_: simshot.models.ridge.Ridge
mean:
  _target_: simshot.models.naive.Mean
last_result:
  _target_: simshot.models.naive.LastResult
  auto: false
