"""What people's labels say of a difference that a judge found, and when they set the judge's aside."""

from itertools import product

import numpy as np

from judge_workbench.records.slices import cluster_codes
from judge_workbench.scoring.comparison.side import Side
from judge_workbench.scoring.evidence import drift, drift_between
from judge_workbench.scoring.people import Figure, Labelled
from judge_workbench.stats.arrays import Ints

_SIDES = ("first", "second")
_CURE = "`judge label` on both sides settles it"


def common_clusters(sides: tuple[Side, Side]) -> tuple[Ints, Ints]:
    """Each run's task. Shared tasks keep their numbers, and the runs that are left out get others."""
    first, second = sides
    codes = [np.array(cluster_codes(side.scored.runs)) + first.shared for side in sides]
    codes[1] = codes[0] if first.scored is second.scored else codes[1] + len(codes[0])
    for side, own in zip(sides, codes, strict=True):
        own[side.places] = side.tasks
    return codes[0], codes[1]


def changes_by_people(sides: tuple[Side, Side], first: Labelled, second: Labelled) -> list[Figure]:
    """One for each pair of the two sides' samples that gives an interval."""
    if first.ends != second.ends:
        return []
    runs, tasks = (sides[0].flags, sides[1].flags), common_clusters(sides)
    pairs = product(first.samples(runs[0]), second.samples(runs[1]))
    return [figure for old, new in pairs if (figure := new.change_from(old, runs, tasks))]


def why_set_aside(
    sides: tuple[Side, Side], key: str, rubric: str, judged: float, is_better: bool
) -> str | None:
    """Why labels that can't correct a settled difference still keep it from deciding."""
    first, second = (side.scored.evidence[rubric] for side in sides)
    if moved := drift_between(first, second):
        return f"on the {_SIDES[moved[0]]} side, {moved[1]}: {_CURE}"
    one, other = (side.scored.by_people(key).get(rubric) for side in sides)
    figures = changes_by_people(sides, one, other) if one and other else []
    figures = [each for each in figures if each.estimate.low is not None]
    for figure in figures:
        nearest = (figure.estimate.low if judged > 0 else figure.estimate.high) or 0
        is_smaller = ((figure.estimate.value or 0) - judged) * judged < 0
        if figure.contradicts(judged) and is_smaller and nearest * judged <= 0:
            return f"people's labels of both sides contradict the judge's difference in {key}: {_CURE}"
    if figures or not is_better or first.calibrated or second.calibrated:
        return None
    # With no calibration to go by, an error on the labelled side may be all that there is to a gain.
    for name, own, flattering in zip(_SIDES, (first, second), (-1, 1), strict=True):
        if own.people and (off := drift(own.people, None)) and (off.gap.value or 0) * flattering > 0:
            return f"on the {name} side, {off}: {_CURE}"
    return None
