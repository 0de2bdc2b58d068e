"""How often the 95% intervals hold the true value, on simulated labels. Prints Markdown tables.

OMP_NUM_THREADS=1 python benchmarks/interval_coverage.py [--seed S] [--draws N] [--only WORD]...
    [--layout independent|clustered]
"""

import argparse
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, ndtr, ndtri

from judge_workbench.calibration.answers import Answers
from judge_workbench.calibration.ranking import lead_over
from judge_workbench.calibration.raters import human_ceiling
from judge_workbench.calibration.ratings import Ratings
from judge_workbench.records import BINARY, Estimate, JudgeInfo, Run, Scale
from judge_workbench.stats.agreement import (
    balanced_accuracy,
    balanced_mean,
    cohen_kappa,
    f1,
    gwet_ac1,
    matthews,
)
from judge_workbench.stats.alpha import Level, krippendorff_alpha
from judge_workbench.stats.correlation import group_order, kendall_tau, spearman
from judge_workbench.stats.means import bounded_mean, proportion
from judge_workbench.stats.probabilities import auprc, auroc, calibration_error

TARGET = 0.93
SIZES = (30, 50, 100, 200)
PASS_RATES = (0.5, 0.8, 0.95)
LAYOUTS = ("independent", "clustered")
POPULATION = 500_000
TASK_SIZES = (2, 3, 5, 10, 5)
TASK_SHARE = 0.5
GRADES = Scale.from_text("0..4")


class Sample:
    """Items of normal quality. Where there are tasks, they explain half of quality and of raters' errors."""

    def __init__(self, rng: np.random.Generator, items: int, pass_rate: float, clustered: bool) -> None:
        self.rng, self.items, self.pass_rate = rng, items, pass_rate
        self.tasks = np.repeat(np.arange(items), np.resize(TASK_SIZES, items))[:items] if clustered else None
        self.quality = self.noise()
        self.passed = self.quality > ndtri(1 - pass_rate)

    def noise(self) -> np.ndarray:
        own = self.rng.normal(size=self.items)
        if self.tasks is None:
            return own
        shared = self.rng.normal(size=self.tasks[-1] + 1)[self.tasks]
        return np.sqrt(TASK_SHARE) * shared + np.sqrt(1 - TASK_SHARE) * own

    def verdicts(self, recall: float) -> np.ndarray:
        return self.passed ^ (self.noise() > ndtri(recall))

    def scores(self) -> np.ndarray:
        """A rater's view of quality: correlated .9 with it, except for 3% of blind guesses."""
        careful = 0.9 * self.quality + np.sqrt(1 - 0.9**2) * self.noise()
        return np.where(self.noise() > ndtri(0.97), self.noise(), careful)

    def grades(self, scores: np.ndarray) -> np.ndarray:
        """0..4, where 3 and 4 pass."""
        failing = 1 - self.pass_rate
        return np.digitize(
            ndtr(scores), [failing / 3, 2 * failing / 3, failing, failing + 0.3 * self.pass_rate]
        )

    def ratings(self, scale: Scale, *labels: np.ndarray) -> Ratings:
        """Every rater labels every item, and the first one's labels stand for the consensus."""
        table = np.array(labels, dtype=float)
        rater, item = np.indices(table.shape).reshape(2, -1)
        runs, names = [Run("")] * self.items, list(map(str, range(len(table))))
        found = Ratings(scale, runs, [None] * self.items, table[0], item, rater, table.ravel(), names, {})
        # Naming a task on each run would cost more than the statistics do.
        vars(found)["clusters"] = np.arange(self.items) if self.tasks is None else self.tasks
        return found


def answers(scale: Scale, verdicts: np.ndarray) -> Answers:
    return Answers(
        JudgeInfo(name="", kind="recorded", fingerprint=""), scale, [], verdicts.astype(float), np.empty(0)
    )


def pass_rate(sample: Sample) -> Estimate:
    return proportion(sample.passed, sample.tasks)


def mean_grade(sample: Sample) -> Estimate:
    return bounded_mean(sample.grades(sample.quality) / 4, sample.tasks, low=0, high=1)


def win_rate(sample: Sample) -> Estimate:
    tied = sample.noise() > ndtri(0.85)
    return bounded_mean(np.where(tied, 0.5, sample.passed), sample.tasks, low=0, high=1)


def binary_kappa(sample: Sample, recall: float) -> Estimate:
    return cohen_kappa(sample.passed, sample.verdicts(recall), 2, sample.tasks)


def quadratic_kappa(sample: Sample) -> Estimate:
    truth, judged = sample.grades(sample.quality), sample.grades(sample.scores())
    return cohen_kappa(truth, judged, 5, sample.tasks, weights="quadratic")


def alpha(sample: Sample, level: Level) -> Estimate:
    """Three raters, who each skip a tenth of the items."""
    rate = {
        "nominal": lambda: sample.verdicts(0.95),
        "ordinal": lambda: sample.grades(sample.scores()),
        "interval": lambda: ndtr(sample.scores() + np.sqrt(2) * ndtri(sample.pass_rate)),
    }[level]
    values = np.concatenate([rate() for _ in range(3)])
    kept = sample.rng.random(len(values)) > 0.1
    return krippendorff_alpha(np.tile(np.arange(sample.items), 3)[kept], values[kept], level, sample.tasks)


def area(sample: Sample, separation: float, fooled: float) -> Estimate:
    """A share of the failures, `fooled`, is scored like the passes."""
    looks_good = sample.passed | (sample.noise() < ndtri(fooled))
    return auroc(sample.passed, separation * looks_good + sample.noise(), sample.tasks)


def of_verdicts(sample: Sample) -> dict[str, Estimate]:
    passed, judged, tasks = sample.passed, sample.verdicts(0.9), sample.tasks
    failed_tasks = None if tasks is None else tasks[~passed]
    return {
        "recall on failures": proportion(~judged[~passed], failed_tasks, exact_if_few=True),
        "F1 on failures": f1(~passed, ~judged, tasks),
        "balanced accuracy": balanced_accuracy(passed, judged, 2, tasks),
        "MCC": matthews(passed, judged, 2, tasks),
        "AC1": gwet_ac1(passed, judged, 2, tasks),
    }


def of_grades(sample: Sample) -> dict[str, Estimate]:
    truth, judged, tasks = sample.grades(sample.quality), sample.grades(sample.scores() + 0.2), sample.tasks
    return {
        "balanced accuracy": balanced_accuracy(truth, judged, 5, tasks),
        "Spearman": spearman(truth, judged, tasks),
        "Kendall": kendall_tau(truth, judged, tasks),
        "mean error": balanced_mean(judged - truth, tasks, low=-4, high=4),
    }


def of_scores(sample: Sample) -> dict[str, Estimate]:
    """Scores over the top of the scale are cut off there, which makes more ties at higher pass rates."""
    truth, judged = (np.minimum(x, 2 - ndtri(sample.pass_rate)) for x in (sample.quality, sample.scores()))
    return {
        "Spearman": spearman(truth, judged, sample.tasks),
        "Kendall": kendall_tau(truth, judged, sample.tasks),
    }


def of_probabilities(sample: Sample) -> dict[str, Estimate]:
    """`odds` are the true log odds of passing, given the evidence."""
    passed, tasks = sample.passed, sample.tasks
    odds = np.log(sample.pass_rate / (1 - sample.pass_rate)) + 2 * (2 * passed + sample.noise()) - 2
    return {
        "AUPRC": auprc(~passed, -odds, tasks),
        "Brier": bounded_mean((expit(odds) - passed) ** 2, tasks, low=0, high=1),
        "calibration error, none": calibration_error(passed, expit(odds), tasks),
        "calibration error, overconfident": calibration_error(passed, expit(3 * odds + 1), tasks),
    }


def ceiling(sample: Sample, scale: Scale) -> dict[str, Estimate]:
    """Three raters, and a judge who is a little worse."""
    if scale.graded:
        *labels, verdicts = (sample.grades(sample.scores() + shift) for shift in (0, 0, 0, 0.4))
    else:
        *labels, verdicts = (sample.verdicts(recall) for recall in (0.95, 0.95, 0.95, 0.9))
    found = human_ceiling(sample.ratings(scale, *labels), answers(scale, verdicts))
    by_class = {} if scale.graded else {"gap on failures": found.fail_recall.gap}
    return {"humans": found.humans, "gap": found.gap, **by_class}


def lead(sample: Sample, scale: Scale) -> Estimate:
    if scale.graded:
        truth, *rivals = map(sample.grades, (sample.quality, sample.scores(), sample.scores() + 0.4))
    else:
        truth, *rivals = sample.passed, sample.verdicts(0.9), sample.verdicts(0.85)
    return lead_over(sample.ratings(scale, truth), *(answers(scale, each) for each in rivals))


def system_order(sample: Sample) -> Estimate:
    """Five systems, of which the judge has the best two the wrong way round."""
    system = np.arange(sample.items) % 5
    truth = sample.grades(sample.quality + np.array([-1.6, -0.8, 0, 0.4, 0.8])[system])
    judged = sample.grades(sample.scores() + np.array([-1.6, -0.8, 0, 0.8, 0.4])[system])
    return group_order(truth / 4, judged / 4, system, sample.tasks)


@dataclass(frozen=True)
class Study:
    name: str
    estimate: Callable[[Sample], Estimate | dict[str, Estimate]]
    is_quick: bool = False

    def estimates(self, sample: Sample) -> dict[str, Estimate]:
        found = self.estimate(sample)
        if isinstance(found, Estimate):
            return {self.name: found}
        return {f"{self.name}: {part}": estimate for part, estimate in found.items()}


BASIC_STUDIES = (
    Study("Proportion", pass_rate, is_quick=True),
    Study("Mean grade, 5 points", mean_grade, is_quick=True),
    Study("Win rate, 15% ties", win_rate, is_quick=True),
    Study("Kappa, 90% recall", partial(binary_kappa, recall=0.9)),
    Study("Kappa, 98% recall", partial(binary_kappa, recall=0.98)),
    Study("Quadratic kappa, 5 points", quadratic_kappa),
    Study("Nominal alpha, binary", partial(alpha, level="nominal")),
    Study("Ordinal alpha, 5 points", partial(alpha, level="ordinal")),
    Study("Interval alpha, continuous", partial(alpha, level="interval")),
    Study("AUROC .80", partial(area, separation=1.2, fooled=0.0)),
    Study("AUROC .96", partial(area, separation=3.5, fooled=0.07)),
)
AGREEMENT_STUDIES = (
    Study("Verdicts", of_verdicts),
    Study("Grades", of_grades),
    Study("Scores", of_scores),
    Study("Probabilities", of_probabilities),
    Study("Ceiling, binary", partial(ceiling, scale=BINARY)),
    Study("Ceiling, 5 points", partial(ceiling, scale=GRADES)),
    Study("Lead, binary", partial(lead, scale=BINARY)),
    Study("Lead, 5 points", partial(lead, scale=GRADES)),
    Study("System ranking", system_order),
)
STUDIES = BASIC_STUDIES + AGREEMENT_STUDIES


@dataclass(frozen=True)
class Cell:
    """`width` is the mean width over the distance between the estimates' own 2.5% and 97.5% points."""

    coverage: float
    width: float
    undefined: float

    def __str__(self) -> str:
        coverage = f"{self.coverage:.3f}".removeprefix("0")
        text = f"{coverage if self.coverage >= TARGET else f'**{coverage}**'} ({self.width:.1f})"
        return f"{text} {self.undefined:.0%}" if self.undefined > 0.005 else text


def measure(estimates: list[Estimate], truth: float) -> Cell:
    value, low, high = np.array([(e.value, e.low, e.high) for e in estimates if e.low is not None]).T
    return Cell(
        coverage=np.mean((low <= truth) & (truth <= high)),
        width=np.mean(high - low) / np.ptp(np.quantile(value, [0.025, 0.975])),
        undefined=1 - len(value) / len(estimates),
    )


def rows(study: Study, rate: float, clustered: bool, seed: int, draws: int) -> dict[str, list[Cell]]:
    rng = np.random.default_rng([seed, zlib.crc32(f"{study.name} {rate} {clustered}".encode())])
    # Tasks change how items go together and not what each is like, so the true value is the same.
    truths = study.estimates(Sample(rng, POPULATION, rate, clustered=False))
    drawn = [[study.estimates(Sample(rng, items, rate, clustered)) for _ in range(draws)] for items in SIZES]
    return {
        name: [measure([each[name] for each in cell], truth.value) for cell in drawn]
        for name, truth in truths.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="the methods were chosen on seed 1")
    parser.add_argument("--draws", type=int, default=400, help="samples a cell; ten times more for means")
    parser.add_argument("--only", action="append", help="run the studies whose name has this word")
    parser.add_argument("--layout", choices=LAYOUTS, help="run one layout's 12 cells, and not both")
    options = parser.parse_args()
    words = [word.lower() for word in options.only or [""]]
    studies = [study for study in STUDIES if any(word in study.name.lower() for word in words)]
    for layout in [options.layout] if options.layout else LAYOUTS:
        print(f"\n### {layout.capitalize()} items\n")
        print("| Statistic | Pass rate |", " | ".join(f"{items} items" for items in SIZES), "|")
        print("|---" * (2 + len(SIZES)) + "|")
        for study in studies:
            draws = options.draws * (10 if study.is_quick else 1)
            by_rate = [rows(study, rate, layout == "clustered", options.seed, draws) for rate in PASS_RATES]
            for name in by_rate[0]:
                for rate, found in zip(PASS_RATES, by_rate, strict=True):
                    title = name if rate == PASS_RATES[0] else ""
                    print(f"| {title} | {rate} |", " | ".join(map(str, found[name])), "|", flush=True)


if __name__ == "__main__":
    main()
