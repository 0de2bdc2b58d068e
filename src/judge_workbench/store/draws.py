"""The draws in a results folder: one file each, never rewritten."""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from judge_workbench.errors import InputError
from judge_workbench.records import Draw
from judge_workbench.store.jsonl import write_json

FORMAT = 1


def write_draw(folder: Path, draw: Draw) -> None:
    data, drawn = asdict(draw), set(draw.ids)
    # For people and other programs: both follow from the ids.
    counts = [(len(each.ids), len(drawn.intersection(each.ids))) for each in draw.strata]
    data["strata"] = [
        {"name": each.name, "runs": runs, "drawn": taken, "probability": taken / runs, "ids": each.ids}
        for each, (runs, taken) in zip(draw.strata, counts, strict=True)
    ]
    write_json(folder / f"{draw.id}.json", {"format": FORMAT, **data})


def read_draws(folder: Path) -> list[Draw]:
    """In the order that they were made."""
    paths = [path for path in sorted(folder.glob("*.json")) if not path.name.startswith(".")]
    return sorted(map(_read, paths), key=lambda draw: draw.number)


def _read(path: Path) -> Draw:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != FORMAT:
            raise InputError(
                f"{path}: this draw has format {data['format']}, and this version reads format {FORMAT}. "
                "Upgrade judge-workbench."
            )
        return TypeAdapter(Draw).validate_python(data)
    except (ValueError, ValidationError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{path}: this is not a draw, or it is damaged. Restore it, as its labels can't be weighted "
            "without it; or move it out of this folder."
        ) from None
