simulator:
  _target_: simshot.models.physics.Untouched
calibrated:
  _target_: simshot.models.physics.Calibrated
residual:
  _target_: simshot.models.residual.Residual
