"""How often the search for slices raises a false alarm, and how often it finds a planted slice.

    python benchmarks/slice_validity.py

Each trial searches three judges over four columns of four values: two that are fixed within a task, and two
that vary inside it. Beside it is the same search by a Fisher test that ignores tasks and weights.
"""

from dataclasses import dataclass

import numpy as np

from judge_workbench.analysis.disagreements import Outcomes
from judge_workbench.analysis.slices import Grouping, search
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.design import SampleDesign
from judge_workbench.stats.significance import LEVEL, holm
from judge_workbench.stats.subgroups import fisher_higher

TRIALS = 500
VALUES = ["0", "1", "2", "3"]


@dataclass(frozen=True)
class Scenario:
    name: str
    tasks: int
    size: int
    """The mean number of items in a task."""
    rate: float = 0.2
    likeness: float = 0.0
    """The correlation of two errors in a task."""
    uneven: bool = False
    opposed: bool = False
    """In each task, the errors fall on one value of a column that varies inside it."""
    drawn: bool = False
    """A draw takes doubtful runs far more often, and unequally by slice."""
    heavy_errors: bool = False


SCENARIOS = [
    Scenario("200 independent runs", 200, 1),
    Scenario("40 tasks of 10, alike", 40, 10, likeness=0.4),
    Scenario("100 tasks of very unequal size", 100, 10, likeness=0.4, uneven=True),
    Scenario("100 tasks of 10, 3% errors", 100, 10, rate=0.03, likeness=0.2),
    Scenario("30 tasks of 40, slices opposed within a task", 30, 40, opposed=True),
    Scenario("A tilted draw of 150 tasks", 150, 12, likeness=0.1, drawn=True),
    Scenario("The same, errors in the heavy stratum", 150, 12, likeness=0.1, drawn=True, heavy_errors=True),
]

Trial = tuple[list[Flags], list[Ints], SampleDesign]


def simulate(scenario: Scenario, rng: np.random.Generator, planted: float = 0.0, judges: int = 3) -> Trial:
    """Each judge's errors, each column's codes and the design. `planted` is added in one slice."""
    sizes = np.full(scenario.tasks, scenario.size)
    if scenario.uneven:
        sizes = np.ceil(rng.lognormal(np.log(scenario.size) - 0.7, 1.2, scenario.tasks)).astype(int)
    task = np.repeat(np.arange(scenario.tasks), sizes)
    columns = [*rng.integers(4, size=(2, scenario.tasks))[:, task], *rng.integers(4, size=(2, len(task)))]
    doubtful = rng.random(len(task)) < 0.3
    errors = []
    for _ in range(judges):
        chance = _by_task(scenario, rng)[task]
        if scenario.opposed:
            chance = np.where(columns[2] == rng.integers(4, size=scenario.tasks)[task], 0.8, 0.02)
        if scenario.drawn:
            chance = chance * np.where(doubtful != scenario.heavy_errors, 2.0, 0.25)
        errors.append(rng.random(len(task)) < chance + planted * (columns[2] == 0))
    taken = np.ones(len(task))
    if scenario.drawn:
        taken = np.where(doubtful, np.where(columns[3] == 0, 1.0, 0.3), 0.1)
    kept = rng.random(len(task)) < taken
    design = SampleDesign.weighted(task[kept], 1 / taken[kept])
    return [each[kept] for each in errors], [each[kept] for each in columns], design


def _by_task(scenario: Scenario, rng: np.random.Generator) -> Floats:
    if not scenario.likeness:
        return np.full(scenario.tasks, scenario.rate)
    total = 1 / scenario.likeness - 1
    return rng.beta(scenario.rate * total, (1 - scenario.rate) * total, scenario.tasks)


def leads(errors: list[Flags], columns: list[Ints], design: SampleDesign) -> set[tuple[str, str, str]]:
    every = np.ones(len(design.clusters), dtype=bool)
    searches = [
        (
            str(judge),
            Outcomes(every, every, every, wrong, None, every * np.nan, every, ~every),
            Grouping(str(at), VALUES, codes),
        )
        for judge, wrong in enumerate(errors)
        for at, codes in enumerate(columns)
    ]
    found = search(searches, design)
    return {(each.judge, each.column, each.value) for each in found if each.finding == "exploratory lead"}


def naive_alarm(errors: list[Flags], columns: list[Ints], _: SampleDesign) -> bool:
    parts = [
        (wrong[codes == at], wrong[codes != at]) for wrong in errors for codes in columns for at in range(4)
    ]
    return min(holm([fisher_higher(a.sum(), len(a), b.sum(), len(b)) for a, b in parts])) <= LEVEL


def main() -> None:
    print(f"{TRIALS} trials a row\n| Design | False alarms | Ignoring the design | Found at +30 points |")
    for scenario in SCENARIOS:
        rng = np.random.default_rng(0)
        nulls = [simulate(scenario, rng) for _ in range(TRIALS)]
        alarms, naive = (np.mean([bool(test(*each)) for each in nulls]) for test in (leads, naive_alarm))
        found = np.mean([("0", "2", "0") in leads(*simulate(scenario, rng, 0.3)) for _ in range(TRIALS)])
        print(f"| {scenario.name} | {alarms:.1%} | {naive:.1%} | {found:.0%} |", flush=True)


if __name__ == "__main__":
    main()
