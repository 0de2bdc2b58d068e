"""What a results folder remembers besides its runs, and the rows of its other files."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from judge_workbench.records import (
    Assessment,
    Dataset,
    JudgeInfo,
    Judgement,
    Label,
    RecordedVerdict,
    Run,
    Scale,
    Status,
    Verdicts,
)
from judge_workbench.records.dataset import FileDigest
from judge_workbench.records.label import Wording
from judge_workbench.records.scale import Definition
from judge_workbench.store.jsonl import encode
from judge_workbench.version import __version__

FORMAT = 1
TOOL = "judge-workbench"
_COUNT_IN_ID = re.compile(rb'^(\{"id": "run-[0-9a-f]{12})-\d+')


@dataclass(frozen=True)
class Results:
    """Runs and what was said of them. The dataset's labels are those that came with the runs."""

    dataset: Dataset
    assessments: list[Assessment]
    stopped: str | None = None
    """Why the run ended before every call was made."""
    wordings: Sequence[Wording] = ()
    """What each rubric has asked, oldest first."""
    absent_labels: Sequence[Label] | None = None
    """To store for runs that these replace. `None` leaves a folder's as they are."""
    has_directions: bool = True
    """False for a folder whose writer took higher to be better on every scale."""

    @cached_property
    def hash(self) -> str:
        return runs_hash(self.dataset.runs)

    def remember_hash(self, known: str) -> None:
        """Hashing takes encoding every run, which a folder has just done when it writes them."""
        vars(self)["hash"] = known


def manifest_of(results: Results, hash_of_runs: str) -> dict[str, Any]:
    data = results.dataset
    return {
        "format": FORMAT,
        "tool": TOOL,
        "version": __version__,
        "stopped": results.stopped,
        "runs_hash": hash_of_runs,
        "data": {
            "name": data.name,
            "scale": data.scale.to_dict() if data.scale else None,
            **({"label_scale": data.label_scale.to_dict()} if data.label_scale else {}),
            "definitions": list(map(asdict, data.definitions.values())),
            "rubric": data.rubric,
            "credit": data.credit,
            "constructed": data.constructed,
            "skipped_rows": data.skipped_rows,
            "sampling": data.sampling,
            "version": data.version,
            "samples": data.samples,
            "read_format": data.read_format,
            "read_columns": data.read_columns,
            "readings": {key: asdict(each) for key, each in data.file_digests.items()},
        },
        "rubrics": [
            {
                "name": each.name,
                "scale": each.scale.to_dict(),
                "lead": each.lead,
                "judges": [verdicts.judge.to_dict() for verdicts in each.verdicts],
                "source": each.rubric_source,
            }
            for each in results.assessments
        ],
        "wordings": list(map(asdict, results.wordings)),
    }


def results_of(
    manifest: dict[str, Any], runs: list[Run], labels: list[Label], verdicts: Iterable[dict[str, Any]]
) -> Results:
    said: dict[tuple[str, str], dict[str, Judgement]] = defaultdict(dict)
    for row in verdicts:
        said[row["rubric"], row["judge"]][row["id"]] = Judgement.from_dict(row)
    absent = Judgement(Status.MISSING, problem="The results folder has no verdict for this run.")

    def verdicts_of(rubric: dict[str, Any], judge: JudgeInfo) -> Verdicts:
        own, scale = said[rubric["name"], judge.name], judge.answers_on(Scale.from_dict(rubric["scale"]))
        for status, value in {(each.status, each.verdict) for each in own.values()}:
            if (
                (value is None or scale.parse(value) != value)
                if status is Status.SCORED
                else value is not None
            ):
                raise ValueError(
                    f"the verdict {value!r} doesn't go with the status {status} on the scale {scale}"
                )
        return Verdicts(judge, {run.id: own.get(run.id, absent) for run in runs})

    assessments = [
        Assessment(
            each["name"],
            Scale.from_dict(each["scale"]),
            [verdicts_of(each, JudgeInfo.model_validate(judge)) for judge in each["judges"]],
            each["lead"],
            each["source"],
        )
        for each in manifest["rubrics"]
    ]
    data = manifest["data"]
    scale = Scale.from_dict(data["scale"]) if data["scale"] else None
    dataset = Dataset(
        data["name"],
        runs,
        labels,
        [],
        scale,
        data["rubric"],
        data["credit"],
        data["constructed"],
        skipped_rows=data.get("skipped_rows", 0),
        sampling=data.get("sampling"),
        version=data.get("version"),
        samples=tuple((seed, before) for seed, before in data.get("samples", ())),
        label_scale=Scale.from_dict(data["label_scale"]) if "label_scale" in data else None,
        definitions={each["rubric"]: Definition(**each) for each in data.get("definitions", ())},
        read_format=data.get("read_format"),
        read_columns=dict(data.get("read_columns", {})),
        file_digests={key: FileDigest(**each) for key, each in dict(data.get("readings", {})).items()},
    )
    wordings = tuple(Wording(**each) for each in manifest.get("wordings", ()))
    return Results(dataset, assessments, manifest["stopped"], wordings, has_directions="definitions" in data)


def verdict_rows(results: Results) -> Iterator[dict[str, Any]]:
    """One row for each run, rubric and judge, in the order of the runs."""
    for run in results.dataset.runs:
        for assessment in results.assessments:
            for verdicts in assessment.verdicts:
                key = {"id": run.id, "rubric": assessment.name, "judge": verdicts.judge.name}
                yield key | verdicts.judgements[run.id].to_dict()


def input_row(record: Label | RecordedVerdict) -> dict[str, Any]:
    values = ((name, getattr(record, name)) for name in record.__slots__)
    given = {name: value for name, value in values if value is not None and value is not False}
    del given["place"]
    return {"format": FORMAT, **given}


def runs_hash(runs: Sequence[Run]) -> str:
    running = hashlib.sha256()
    for line in run_lines(runs):
        running.update(line)
    return running.hexdigest()


def same_runs(one: Sequence[Run], other: Sequence[Run]) -> bool:
    """Whether they have the same ids and content, in any order."""
    return matched_runs(one, other) is not None


def matched_runs(own: Sequence[Run], others: Sequence[Run]) -> dict[str, Run] | None:
    """`own`, by the id that each has among `others`; `None` unless they are the same runs."""
    ids: dict[bytes, dict[str, None]] = defaultdict(dict)
    for run, key in zip(others, _identities(others), strict=True):
        ids[key][run.id] = None
    found = {}
    for run, key in zip(own, _identities(own), strict=True):
        if not (same := ids[key]):
            return None
        given = run.id if run.id in same else next(iter(same))
        found[given] = run
        del same[given]
    return found if len(own) == len(others) else None


def _identities(runs: Sequence[Run]) -> Iterator[bytes]:
    """An id that we made ends in a count of the runs with its text, which depends on their order."""
    return (hashlib.sha256(_COUNT_IN_ID.sub(rb"\1", line)).digest() for line in run_lines(runs))


def run_lines(runs: Sequence[Run]) -> Iterator[bytes]:
    """Each run as `encode` writes it. Runs often share their tools, which may be most of a line."""
    tools, written = None, b""
    for run in runs:
        row = run.to_dict()
        if "tools" not in row:
            yield encode(row)
            continue
        if row["tools"] is not tools:
            tools, written = row["tools"], encode(row["tools"])[:-1]
        keys = list(row)
        at = keys.index("tools")
        before, after = (encode({key: row[key] for key in part}) for part in (keys[:at], keys[at + 1 :]))
        yield b"".join([before[:-2], b', "tools": ', written, b", " * (len(keys) > at + 1), after[1:]])
