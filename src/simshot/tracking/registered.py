"""A registered version, and the quick way to learn that a result has one."""

import os
from dataclasses import dataclass

from simshot.tracking.record import PROMOTION, RESULT, WRITER
from simshot.tracking.store import Store

CHAMPION, CHALLENGER = "champion", "challenger"

_VERSION = """
    SELECT v.version, EXISTS (
        SELECT 1 FROM model_version_tags t WHERE t.name = v.name AND t.version = v.version AND t.key = ?
    )
    FROM model_versions v JOIN runs r ON r.run_uuid = v.run_id JOIN tags USING (run_uuid)
    WHERE v.name = ? AND tags.key = ? AND tags.value = ? AND r.lifecycle_stage = 'active'
    ORDER BY v.version
"""
_UNFINISHED = """
    SELECT 1 FROM runs JOIN tags USING (run_uuid)
    WHERE status = 'RUNNING' AND lifecycle_stage = 'active' AND key = ?
"""
_ALIASES = "SELECT alias FROM registered_model_aliases WHERE name = ? AND version = ?"


@dataclass(frozen=True)
class Registered:
    name: str
    number: int
    aliases: list[str]
    news: str  # what has just become of its alias

    @property
    def address(self) -> str:
        return f"models:/{self.name}" + (f"@{CHAMPION}" if CHAMPION in self.aliases else f"/{self.number}")


def already_registered(store: Store, name: str, result: str, in_sweep: bool) -> Registered | None:
    """The result's version, if a SQLite store shows that nothing is left to do.

    This reads MLflow's tables without importing it. Where it finds nothing, MLflow is asked.
    """
    if os.environ.get("MLFLOW_RUN_ID") or store.registry_uri != store.uri or store.query(_UNFINISHED, WRITER):
        return None
    for number, judged in store.query(_VERSION, PROMOTION, name, RESULT, result):
        if judged or in_sweep:
            store.follow_move()
            return Registered(name, number, [alias for (alias,) in store.query(_ALIASES, name, number)], "")
    return None
