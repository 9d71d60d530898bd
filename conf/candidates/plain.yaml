# Models that need no simulator and no search.
ridge:
  _target_: simshot.models.linear.Ridge
few_inputs:
  _target_: simshot.models.linear.ForwardSelection
  most_inputs: 10
gaussian_process:
  _target_: simshot.models.residual.GaussianProcess
