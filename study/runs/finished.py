"""A note of what a run's report was made from, so that a rerun with nothing new keeps it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from study.files.atomic import replacing, writing
from study.files.outputs import MANIFEST, WORKSPACE, file_hash, is_intact, read_json
from study.hashing import digest, installed_code
from study.runs.plan import Plan


@dataclass(frozen=True)
class Finished:
    warnings: list[str]
    findings: list[str]

    @classmethod
    def earlier(cls, planned: Plan) -> "Finished | None":
        """None unless the folder holds, untouched, what this plan's stored cells would give."""
        note = read_json(_path(planned))
        is_current = (
            note and is_intact(planned.out) and note.pop("made_from", 0) == _made_from(planned)
        )
        return cls(**note) if is_current else None

    def record(self, planned: Plan) -> None:
        with writing(planned.out), replacing(_path(planned)) as scratch:
            scratch.write_text(json.dumps(asdict(self) | {"made_from": _made_from(planned)}))


def _path(planned: Plan) -> Path:
    return planned.out / WORKSPACE / "finished.json"


def _made_from(planned: Plan) -> str:
    design = planned.design
    analyses = (design.analysis or {}).values()
    written_out = [each.model_dump(mode="json", exclude_unset=True) for each in analyses]
    return digest(
        installed_code(),
        json.dumps([design.resolved(), written_out]),  # As text, since the order of keys counts.
        design.probabilities,
        planned.data_hashes,
        [*planned.responses.paths.values()],  # Those are by name, which two files may share.
        planned.notes,
        planned.origin.places(planned.out),
        [cell.key for cell in planned.cells if cell.trainer],
        [
            cell.scored and (cell.scored.seconds, cell.scored.held_out is None)
            for cell in planned.cells
        ],
        file_hash(planned.out / MANIFEST),
    )
