"""How often the intervals of a drawn calibration cover the figures on all labels. Prints Markdown.

python benchmarks/weighted_coverage.py simulated|trec-dl|bias|looks [--draws 400] [--seed 1]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from judge_workbench.calibration.agreement import agreement, class_recalls
from judge_workbench.calibration.answers import Answers, answers_from
from judge_workbench.calibration.bias.observed import Adjuster
from judge_workbench.calibration.ratings import Ratings, build_ratings, passing, unit_range
from judge_workbench.records import BINARY, Estimate, JudgeInfo, Judgement, Label, Run, Status
from judge_workbench.stats.design import Drawn
from judge_workbench.stats.significance import at_look
from judge_workbench.stats.stratified import allocate, stratify
from judge_workbench.workspace.questions import questions
from judge_workbench.workspace.source import open_source

WORLD, RUNS = 40_000, 2_000
Figures = dict[str, Estimate]


@dataclass(frozen=True)
class World:
    """Labels and verdicts on every run. Where `task_size` is set, each draw is from fresh tasks of it."""

    ratings: Ratings
    answers: Answers
    task_size: int | None = None
    halves: bool = False
    """Half of the labels go to each verdict, which is far more uneven than `judge label` would be."""

    def scored_runs(self, rng: np.random.Generator) -> np.ndarray:
        if self.task_size is None:
            return np.arange(len(self.ratings.runs))
        tasks = rng.choice(WORLD // self.task_size, RUNS // self.task_size, replace=False)
        return (tasks[:, None] * self.task_size + np.arange(self.task_size)).ravel()

    def draws(self, sizes: list[int], rng: np.random.Generator) -> Iterator[tuple[Ratings, Answers]]:
        """The labelled items after each draw."""
        runs, answers = self.scored_runs(rng), self.answers
        scores, passes = (of(answers.position[runs], answers.scale) for of in (unit_range, passing))
        scores = scores if np.isnan(answers.probability).any() else answers.probability[runs]
        strata = passes.astype(np.int64) if self.halves else stratify(scores, passes, sizes[0])
        members = [rng.permutation(runs[strata == code]) for code in range(strata.max() + 1)]
        available = np.bincount(strata)
        taken = np.zeros_like(available)
        for size in sizes:
            more = size // 2 if self.halves else allocate(strata, scores, passes, size, taken)
            taken = np.minimum(taken + more, available)
            items = np.concatenate([each[:count] for each, count in zip(members, taken, strict=True)])
            weights = np.repeat(available / taken, taken)
            drawn = Drawn(np.repeat(np.arange(len(taken)), taken), available, taken)
            ratings = replace(
                self.ratings.subset(items), weights=weights, heaviest=weights.max(), drawn=drawn
            )
            yield ratings, answers.subset(items)


def binary(labels: np.ndarray, chances: np.ndarray, task_size: int, halves: bool) -> World:
    """`labels` has a row for each rater."""
    runs = [Run(str(at), task=str(at // task_size)) for at in range(WORLD)]
    given = [
        Label(run.id, str(rater), str(said))
        for rater, row in enumerate(labels.astype(int).tolist())
        for run, said in zip(runs, row, strict=True)
    ]
    said = [Judgement(Status.SCORED, BINARY.levels[each > 0.5], each) for each in chances.tolist()]
    answers = answers_from(JudgeInfo(name="judge", kind="recorded", fingerprint=""), BINARY, said)
    return World(build_ratings(given, runs, BINARY), answers, task_size, halves)


def simulated(pass_rate: float, noise: float, task_size: int, halves: bool, seed: int) -> World:
    """People see a run's quality, and the judge sees it with noise. A task holds 30% of either's variance."""
    rng = np.random.default_rng(seed)
    shared = np.repeat(rng.normal(size=(2, WORLD // task_size)), task_size, axis=1)
    quality, error = 0.3**0.5 * shared + 0.7**0.5 * rng.normal(size=(2, WORLD))
    quality -= np.quantile(quality, 1 - pass_rate)
    return binary(quality[None] > 0, expit(3 * (quality + noise * error)), task_size, halves)


def trec_dl() -> World:
    source = open_source("trec-dl")
    question = questions(source)[0]
    ratings = build_ratings(question.labels, source.dataset.runs, question.scale)
    said = {row.id: question.scale.parse(row.verdict) for row in question.recorded if row.judge == "gpt-4o"}
    verdicts = [said.get(run.id) for run in ratings.runs]
    judgements = [Judgement(Status.MISSING if each is None else Status.SCORED, each) for each in verdicts]
    return World(
        ratings,
        answers_from(JudgeInfo(name="gpt-4o", kind="recorded", fingerprint=""), question.scale, judgements),
    )


def figures(ratings: Ratings, answers: Answers) -> Figures:
    found = agreement(ratings, answers)
    return {name: each for name, each in [*found.pass_fail, *found] if isinstance(each, Estimate)}


def covers(estimate: Estimate, truth: float) -> bool:
    """An estimate with no interval claims nothing."""
    return estimate.low is None or estimate.high is None or estimate.low <= truth <= estimate.high


def coverage(
    world: World, size: int, draws: int, seed: int, measure: Callable[..., Figures], truth: Figures
) -> dict[str, str]:
    """Weighted; and in brackets unweighted, on the first quarter of the draws."""
    rng, hits = np.random.default_rng([seed, size]), defaultdict(lambda: ([], []))
    for turn in range(draws):
        ratings, answers = next(world.draws([size], rng))
        ways = [ratings, replace(ratings, weights=None, heaviest=1.0, drawn=None)][: 1 + (4 * turn < draws)]
        for way, each in enumerate(ways):
            for name, estimate in measure(each, answers).items():
                hits[name][way].append(covers(estimate, truth[name].value or 0.0))
    return {name: f"{np.mean(own[0]):.3f} ({np.mean(own[1]):.2f})" for name, own in hits.items()}


def show(columns: dict[str, dict[str, str]]) -> None:
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in next(iter(columns.values())):
        print(f"| `{name}` | {' | '.join(own[name] for own in columns.values())} |")
    print(flush=True)


def of_simulated(draws: int, seed: int) -> None:
    worlds = {
        "A": simulated(0.9, 0.6, 1, False, seed),
        "B": simulated(0.9, 0.3, 1, True, seed),
        "C": simulated(0.8, 0.6, 20, True, seed),
    }
    columns = {}
    for name, world in worlds.items():
        truth = figures(world.ratings, world.answers)
        for size in (30, 200):
            columns[f"{name}, {size}"] = coverage(world, size, draws, seed, figures, truth)
    show(columns)


def of_trec_dl(draws: int, seed: int) -> None:
    world = trec_dl()
    truth = figures(world.ratings, world.answers)
    columns = {"All labels": {name: f"{each.value:.3f}" for name, each in truth.items()}}
    for size in (100, 200):
        columns[f"{size} labels"] = coverage(world, size, draws, seed, figures, truth)
    show(columns)


def of_bias(draws: int, seed: int) -> None:
    """A judge that favours a feature of half the runs, and one that doesn't, with two noisy raters."""
    rng, columns = np.random.default_rng(seed), {}
    feature = (rng.random(WORLD) < 0.5) * 1.0
    quality = 0.8 + 0.4 * feature + rng.normal(size=WORLD)
    labels = quality + 0.4 * rng.normal(size=(2, WORLD)) > 0

    def effects(ratings: Ratings, answers: Answers) -> Figures:
        own = feature[[int(run.id) for run in ratings.runs]]
        return Adjuster(ratings, answers, []).effect_of(own, judges_as_covariate=False).figures

    for name, bias in (("fair", 0.0), ("biased", 0.8)):
        world = binary(labels, expit(quality + bias * feature + 0.5 * rng.normal(size=WORLD)), 1, True)
        truth = effects(world.ratings, world.answers)
        for size in (100, 200):
            columns[f"{name}, {size}"] = coverage(world, size, draws, seed, effects, truth)
    show(columns)


def of_looks(draws: int, seed: int) -> None:
    """How often a judge's recall on failures ever clears a bar at its true value, over ten draws of 100."""
    world = simulated(0.8, 0.6, 1, False, seed)
    bar = class_recalls(world.ratings, world.answers)[1].value or 0.0
    rng, cleared = np.random.default_rng(seed), np.zeros((draws, 2), dtype=bool)
    for turn in range(draws):
        for look, items in enumerate(world.draws([100] * 10, rng), 1):
            recall = class_recalls(*items)[1]
            cleared[turn] |= [
                (each.low or 0) >= bar for each in (recall, at_look(recall, look, is_share=True))
            ]
    print(f"Recall {bar:.3f}. Cleared at 95% each time: {cleared[:, 0].mean():.3f}.")
    print(f"Cleared with the allowance for looks: {cleared[:, 1].mean():.3f}.")


def main() -> None:
    studies = {"simulated": of_simulated, "trec-dl": of_trec_dl, "bias": of_bias, "looks": of_looks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    studies[options.study](options.draws, options.seed)


if __name__ == "__main__":
    main()
