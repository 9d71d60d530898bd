"""The name by which a stored model knows each class. A tag never changes, wherever its class moves to."""

CLASSES = {
    "rows": "simshot.data.rows:Rows",
    "parameter": "simshot.simulators.base:Parameter",
    "predictor": "simshot.predictor.predictor:Predictor",
    "intervals": "simshot.predictor.intervals:Intervals",
    "ignorance": "simshot.predictor.ignorance:Ignorance",
    "domain": "simshot.predictor.domain:Domain",
    "region": "simshot.predictor.region:Region",
    # Regressions
    "filler": "simshot.regression.blanks:Filler",
    "logarithms": "simshot.regression.scaling:Logarithms",
    "gaussian_regression": "simshot.regression.gaussian:Regression",
    "kernel": "simshot.regression.kernel:Kernel",
    "standardiser": "simshot.regression.terms:Standardiser",
    "terms": "simshot.regression.terms:Terms",
    "subsets": "simshot.regression.subsets:Subsets",
    "forest": "simshot.regression.forest:Forest",
    # Models
    "average": "simshot.models.average:AverageModel",
    "validated": "simshot.models.validated:ValidatedModel",
    "exponential": "simshot.models.logarithmic:Exponential",
    "blinkered": "simshot.models.signs:Blinkered",
    "constant": "simshot.models.naive:Constant",
    "persistence": "simshot.models.naive:Persistence",
    "linear": "simshot.models.ridge:LinearModel",
    "few_inputs": "simshot.models.few_inputs:FewInputsModel",
    "gaussian": "simshot.models.gaussian_process:GaussianModel",
    "trees": "simshot.models.trees:TreesModel",
    "simulator": "simshot.models.physics:SimulatorModel",
    "residual": "simshot.models.residual:ResidualModel",
    "network": "simshot.models.neural.model:NetworkModel",
    "correlated": "simshot.models.hybrid.model:Correlated",
    "hybrid": "simshot.models.hybrid.model:Networked",
    "corrected_1": "simshot.models.format_1:Corrected",
    "through_sensors_1": "simshot.models.format_1:ThroughSensors",
}
TAGS = {place: tag for tag, place in CLASSES.items()}
