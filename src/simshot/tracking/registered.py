"""A registered version, and the quick ways to learn that there is nothing new to record."""

import os
from dataclasses import dataclass

from simshot.tracking.diary import Diary, Story
from simshot.tracking.owner import left_behind
from simshot.tracking.record import DIARY, JOB, PROMOTION, RESULT, WRITER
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
_RUN = """
    SELECT 1 FROM runs JOIN tags USING (run_uuid)
    WHERE key = ? AND value = ? AND status = ? AND lifecycle_stage = 'active'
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


def already_registered(
    store: Store, name: str, result: str, in_sweep: bool, diary: Diary
) -> Registered | None:
    """The result's version, if a SQLite store shows that nothing is left to do but to drop the diary.

    This reads MLflow's tables without importing it. Where it finds nothing, MLflow is asked.
    """
    if os.environ.get("MLFLOW_RUN_ID") or store.registry_uri != store.uri:
        return None
    versions = store.query(_VERSION, PROMOTION, name, RESULT, result)
    settled = [number for number, judged in versions if judged or in_sweep]
    if not settled or left_behind(store) or _has_run(store, WRITER, store.writer, "RUNNING"):
        return None
    with store.lock():  # or the recorder might open a run just now
        if _has_run(store, DIARY, diary.name, "RUNNING"):
            return None
        diary.remove()
    store.follow_move()
    return Registered(name, settled[0], [alias for (alias,) in store.query(_ALIASES, name, settled[0])], "")


def is_known_repeat(store: Store, story: Story | None) -> bool:
    """Whether a SQLite store shows that this job has been finished before, so that it is no news."""
    if not story or story.ending or story.opening.fills_given:
        return False
    return _has_run(store, JOB, story.opening.job, "FINISHED")


def _has_run(store: Store, tag: str, value: str, status: str) -> bool:
    return bool(store.query(_RUN, tag, value, status))
