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
    "simshot.models.residual:CorrectedModel": "corrected",
    "simshot.models.neural.model:NetworkModel": "network",
    "simshot.models.hybrid.model:Correlated": "correlated",
    "simshot.models.hybrid.model:Networked": "hybrid",
}


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    return _from_format_1(stored) if stored["format_version"] == 1 else stored


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    def tagged(value: Any) -> Any:
        match value:
            case {"$class": place, "fields": state}:
                fields = {name: tagged(item) for name, item in state.items()}
                return {"$tag": TAGS_OF_FORMAT_1.get(place, place), "fields": fields}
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
