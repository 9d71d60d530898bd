"""Bringing the description of a model that an earlier release stored up to today's format."""

from typing import Any

FORMAT_VERSION = 2

# Format 1 named each class by where it then was.
TAGS_OF_FORMAT_1 = {
    "simshot.predictor.predictor:Predictor": "predictor",
    "simshot.evaluation.intervals:Intervals": "intervals",
    "simshot.evaluation.domain:Domain": "domain",
    "simshot.evaluation.domain:Region": "region",
    "simshot.models.average:AverageModel": "average",
    "simshot.models.linear:LinearModel": "linear",
    "simshot.models.physics:SimulatorModel": "simulator",
    "simshot.models.residual:CorrectedModel": "corrected_1",
    "simshot.models.neural.model:NetworkModel": "network",
    "simshot.models.hybrid.model:Correlated": "correlated",
    "simshot.models.hybrid.model:Networked": "hybrid",
}


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    return _from_format_1(stored) if stored["format_version"] == 1 else stored


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    outputs = sum(variable["role"] == "output" for variable in stored["process"]["variables"].values())

    def tagged(value: Any) -> Any:
        match value:
            case {"$class": place, "fields": state}:
                fields = {name: tagged(item) for name, item in state.items()}
                return _reshaped(TAGS_OF_FORMAT_1.get(place, place), fields, outputs)
            case {"$dict": items}:
                return {"$dict": {key: tagged(item) for key, item in items.items()}}
            case list():
                return [tagged(item) for item in value]
        return value

    stored = stored | {"format_version": 2, "content": tagged(stored["content"])}
    if origin := stored.get("simulator"):
        module = ".".join(filter(None, [origin["module"], origin["inner"]]))
        settings = {key: value for key, value in origin["settings"].items() if key != "_target_"}
        stored["simulator"] = {"$code": f".{module}:{origin['name']}", "arguments": [[], settings]}
    return stored


def _reshaped(tag: str, fields: dict[str, Any], outputs: int) -> dict[str, Any]:
    if tag == "simulator" and fields["sensor_curves"]["$dict"]:
        tag = "through_sensors_1"
    elif tag == "simulator":
        del fields["sensor_curves"]
    elif tag == "predictor":  # its folds' models and its held-out variance now belong to the model
        errors = fields["intervals"]["fields"]
        samples = errors.pop("independent_samples")
        own = {
            "process": {"$shared": "process"},
            "model": fields["model"],
            "fold_models": fields.pop("fold_models"),
        }
        fields["model"] = {"$tag": "validated", "fields": own | errors}
        unchanged = {"inflation": [1.0] * outputs, "level": [0.0] * outputs}
        fields["intervals"]["fields"] = unchanged | {"degrees": samples, "independent_samples": samples}
    return {"$tag": tag, "fields": fields}
