"""Reading a run's own tables, by their recorded types."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pyarrow import csv
from pydantic import ValidationError

from study.errors import StudyError
from study.files.outputs import MANIFEST, file_hash, read_manifest
from study.render.spreadsheet import guard, restore_text
from study.runs.any_results import read_results, restored
from study.runs.columns import TYPES, present
from study.runs.manifest import Manifest

RESULTS, PREDICTIONS, PROMPTS = "results.csv", "predictions.parquet", "prompt_summary.csv"
TIMINGS, STRESS = "timings.csv", "stress.parquet"
RUN_AGAIN = "Run the design again; stored cells are not retrained."


def read_run_manifest(run: Path) -> tuple[Manifest, dict[str, str]]:
    """With the hash of each file that the run wrote."""
    recorded = read_manifest(run)
    if "design" not in recorded:
        remedy = "Run the design first, and give the folder that `study run` wrote."
        raise StudyError("There is no finished run here.", remedy, run)
    try:
        return Manifest.model_validate(recorded), recorded["files"]
    except (ValidationError, KeyError, TypeError):
        raise StudyError(f"{MANIFEST} is damaged.", RUN_AGAIN, run) from None


def as_truth(value: object) -> bool | None:
    return {"true": True, "yes": True, "false": False, "no": False}.get(str(value).casefold())


def read_own_table(path: Path, manifest: Manifest, hashes: Mapping[str, str]) -> pd.DataFrame:
    """As it was written. One that has been edited since is read as anyone's table would be."""
    types = TYPES | dict.fromkeys(manifest.levels, "str") | manifest.types.get(path.name, {})
    if not path.is_file():
        raise StudyError(f"{path.name} is missing.", RUN_AGAIN, path.parent)
    if file_hash(path) != hashes.get(path.name):
        labels = [name for name in types if types[name] == "str"]
        frame = read_results(path, labels=labels)[0].reset_index(drop=True)
        for name in present([name for name in types if types[name].startswith("bool")], frame):
            frame[name] = frame[name].map(as_truth).astype("boolean")
        return frame
    as_written = csv.ConvertOptions(
        column_types={guard(name): "string" for name in types if types[name] == "str"},
        null_values=[""],
        strings_can_be_null=True,
    )
    table = csv.read_csv(path, None, csv.ParseOptions(newlines_in_values=True), as_written)
    frame = table.to_pandas().set_axis(restore_text(pd.Series(table.column_names)), axis=1)
    # Version 1 records no types. Its empty columns are statistics, and its partial ones settings.
    for name in frame.columns[frame.dtypes == "object"]:
        types.setdefault(name, "float64" if frame[name].isna().all() else "str")
    found = frame.dtypes.astype(str)
    wanted = {name: types[name] for name in present(types, frame) if found[name] != types[name]}
    return restored(frame.astype(wanted) if wanted else frame)
