"""The name by which a stored model knows each class. A tag never changes, wherever its class moves to."""

CLASSES = {
    "rows": "simshot.data.rows:Rows",
    "parameter": "simshot.simulators.base:Parameter",
    "predictor": "simshot.predictor.predictor:Predictor",
    "intervals": "simshot.predictor.intervals:Intervals",
    "domain": "simshot.predictor.domain:Domain",
    "region": "simshot.predictor.domain:Region",
    "average": "simshot.models.average:AverageModel",
    "linear": "simshot.models.linear:LinearModel",
    "simulator": "simshot.models.physics:SimulatorModel",
    "corrected": "simshot.models.residual:CorrectedModel",
    "network": "simshot.models.neural.model:NetworkModel",
    "correlated": "simshot.models.hybrid.model:Correlated",
    "hybrid": "simshot.models.hybrid.model:Networked",
}
TAGS = {place: tag for tag, place in CLASSES.items()}
