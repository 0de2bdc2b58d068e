"""How often fresh labels revoke a calibration, by how far the judge's gap from people has moved.

python benchmarks/revocation.py [REPEATS]

The second table needs the data sets trec-dl and triviaqa.
"""

import sys
from itertools import permutations

import numpy as np

from judge_workbench import datasets
from judge_workbench.calibration.agreement import agreement
from judge_workbench.calibration.answers import line_up
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.calibration.status import Calibrated
from judge_workbench.calibration.weighting import Weighting
from judge_workbench.labelling.draws import new_draw
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import (
    BINARY,
    Assessment,
    Dataset,
    JudgeInfo,
    Judgement,
    Label,
    Run,
    Status,
    Verdicts,
)
from judge_workbench.records.calibration import Calibration, JudgeCalibration
from judge_workbench.scoring.evidence import drift
from judge_workbench.scoring.people import HumanLabels
from judge_workbench.stats.arrays import Flags

Rng = np.random.Generator
RUNS, CALIBRATION_LABELS = 600, 200
_SAID = [Judgement(Status.SCORED, each) for each in BINARY.levels]


def labelled(
    truth: Flags, judged: Flags, size: int, rng: Rng, tasks: list[str] | None = None
) -> tuple[list[Run], Assessment, list[Label], Sampling]:
    """The runs, with the labels of a draw that `judge label` would make."""
    runs = [Run(str(at), tasks[at] if tasks else None) for at in range(len(truth))]
    said = {run.id: _SAID[int(each)] for run, each in zip(runs, judged, strict=True)}
    assessment = Assessment(
        "quality", BINARY, [Verdicts(JudgeInfo(name="judge", kind="recorded", fingerprint=""), said)], "judge"
    )
    draw = new_draw(assessment, runs, [], size=size, seed=int(rng.integers(2**31)))
    labels = [
        Label(each, "rater", str(BINARY.levels[int(truth[int(each)])]), draw=draw.id) for each in draw.ids
    ]
    return runs, assessment, labels, Sampling.of(Dataset("", runs), labels, [draw], [])


def calibration(truth: Flags, judged: Flags, rng: Rng, tasks: list[str] | None = None) -> Calibrated:
    runs, assessment, labels, sampling = labelled(truth, judged, CALIBRATION_LABELS, rng, tasks)
    ratings = Weighting(sampling, runs).applied(build_ratings(labels, runs, BINARY))
    # Revocation reads no more of a record than this.
    record = Calibration.model_construct(level="run", sampling=sampling.summary())
    return Calibrated(
        record,
        JudgeCalibration.model_construct(agreement=agreement(ratings, line_up(assessment.leading, ratings))),
    )


def revokes(
    calibrated: Calibrated, truth: Flags, judged: Flags, size: int, rng: Rng, tasks: list[str] | None = None
) -> bool:
    people = HumanLabels.of(*labelled(truth, judged, size, rng, tasks))
    assert people is not None
    return drift(people, calibrated) is not None


def system(shift: float, rng: Rng) -> tuple[Flags, Flags]:
    """The judge passes 85%. It wrongly passes 4% + `shift` of all the runs, and wrongly fails 2%."""
    judged = rng.random(RUNS) < 0.85
    wrong = rng.random(RUNS) < np.where(judged, (0.04 + shift) / 0.85, 0.02 / 0.15)
    return judged ^ wrong, judged


def simulated(shifts: list[float], sizes: list[int], repeats: int, seed: int = 0) -> np.ndarray:
    """The share revoked, with a row for each shift. Each repeat has a calibration of its own."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(repeats):
        calibrated = calibration(*system(0, rng), rng)
        found.append([[revokes(calibrated, *system(each, rng), n, rng) for n in sizes] for each in shifts])
    return np.mean(found, axis=0)


def real(name: str, repeats: int, rng: Rng) -> list[tuple[float, bool, bool]]:
    """For each judge and pair of parts: the true shift, and whether 30 and 100 labels revoke."""
    data, found = datasets.load(name), []
    assert data.scale is not None
    scale, people = data.scale, {each.id: each.label for each in data.labels}
    tasks = sorted({run.cluster for run in data.runs})
    half = set(rng.permutation(tasks)[: len(tasks) // 2].tolist())
    for judge in sorted({each.judge for each in data.verdicts}):
        said = {each.id: scale.parse(each.verdict) for each in data.verdicts if each.judge == judge}
        parts: dict[object, list[tuple[bool, bool, str]]] = {}
        for run in data.runs:
            truth, verdict = scale.parse(people.get(run.id)), said.get(run.id)
            if truth is not None and verdict is not None:
                row = scale.passes(truth), scale.passes(verdict), run.cluster
                parts.setdefault(run.system or run.cluster in half, []).append(row)
        sides = {key: [list(each) for each in zip(*rows, strict=True)] for key, rows in parts.items()}
        for _ in range(repeats):
            records = {
                key: calibration(np.array(t), np.array(j), rng, own) for key, (t, j, own) in sides.items()
            }
            for old, new in permutations(sides, 2):
                before, after = (np.mean(sides[key][1]) - np.mean(sides[key][0]) for key in (old, new))
                truths, verdicts, own = sides[new]
                few, more = (
                    revokes(records[old], np.array(truths), np.array(verdicts), n, rng, own)
                    for n in (30, 100)
                )
                found.append((abs(after - before), few, more))
    return found


def main(repeats: int) -> None:
    shifts, sizes = [0, 0.05, 0.1, 0.15, 0.25], [30, 100, 300]
    print("| The gap moved by | " + " | ".join(f"{each} labels" for each in sizes) + " |")
    for shift, row in zip(shifts, simulated(shifts, sizes, repeats), strict=True):
        print(f"| {100 * shift:.0f} points | " + " | ".join(f"{each:.1%}" for each in row) + " |", flush=True)
    print("\n| Data | The gap moved by | Cases | 30 labels | 100 labels |")
    for name, times in (("trec-dl", 10), ("triviaqa", 1)):
        cases = np.array(real(name, times, np.random.default_rng(0)))
        for low, high in ((0, 0.05), (0.05, 0.15), (0.15, 1)):
            own = cases[(cases[:, 0] >= low) & (cases[:, 0] < high)]
            if len(own):
                few, more = own[:, 1:].mean(axis=0)
                print(
                    f"| {name} | {100 * low:.0f} to {100 * high:.0f} | {len(own)} | {few:.1%} | {more:.1%} |"
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
