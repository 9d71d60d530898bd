# @package candidates
# Curves from a semi-empirical simulator. See docs/extraction.md.
hybrid:
  _target_: simshot.models.hybrid.candidates.Hybrid
  extension: mem # or mst0, mst1
  search: false # true picks the hidden sizes and the steps on validation runs, for the variants too
hybrid_mst0:
  _target_: simshot.models.hybrid.candidates.Hybrid
  extension: mst0
  auto: false
  settings_from: hybrid
hybrid_mst1:
  _target_: simshot.models.hybrid.candidates.Hybrid
  extension: mst1
  auto: false
  settings_from: hybrid
hybrid_tuned:
  _target_: simshot.models.hybrid.candidates.Hybrid
  extension: ${candidates.hybrid.extension}
  tuning_steps: 5
  auto: false
  settings_from: hybrid
hybrid_refined:
  _target_: simshot.models.hybrid.candidates.Hybrid
  extension: ${candidates.hybrid.extension}
  refined: true
  points_per_run: 36 # with the paper's 9, predictions move more with the seed
  settings_from: hybrid
correlations:
  _target_: simshot.models.hybrid.candidates.Correlations
