"""How many flips, planted in real labels, `label_errors` finds.

    python benchmarks/label_error_validity.py

A flipped label takes the value of a random label from another class. Precision is a lower bound: a
candidate that wasn't planted counts as false, though the real labels have errors of their own.
The last column is the plain alternative: flag each label that most other opinions contradict, the most
outvoted first.
"""

from dataclasses import replace

import numpy as np

import judge_workbench as jw
from judge_workbench.analysis.disagreements import Cases
from judge_workbench.analysis.label_errors import CannotTell, other_votes, suspects
from judge_workbench.calibration.ratings import passing
from judge_workbench.stats.arrays import Flags

SETS = [
    "trec-dl",
    *(f"summeval:{aspect}" for aspect in ("consistency", "coherence", "relevance", "fluency")),
    "agentprocessbench",
    "llmbar",
    "mtbench",
]
FLIPPED = 0.05
TRIALS = 20


def flipped(cases: Cases, rng: np.random.Generator) -> tuple[Cases, Flags]:
    ratings = cases.ratings
    position = ratings.position.copy()
    classes = ratings.position if ratings.scale.pass_at is None else passing(ratings.position, ratings.scale)
    planted = rng.random(len(position)) < FLIPPED
    for at in np.flatnonzero(planted):
        position[at] = rng.choice(ratings.position[classes != classes[at]])
    return replace(cases, ratings=replace(ratings, position=position)), planted


def candidates(cases: Cases) -> list[int]:
    try:
        return [each.label for each in suspects(cases)]
    except CannotTell:
        return []


def outvoted(cases: Cases) -> list[int]:
    given, by_judges, by_raters = other_votes(cases)
    votes = by_judges + by_raters
    against = 1 - votes[np.arange(len(given)), given] / np.maximum(votes.sum(axis=1), 1)
    found = np.flatnonzero((against > 0.5) & votes.any(axis=1))
    return found[np.argsort(-against[found], kind="stable")].tolist()


def quality(found: list[int], planted: Flags) -> list[float]:
    """Recall, precision, and the precision of the first 20."""
    hits = planted[found]
    return [hits.sum() / planted.sum(), *(each.sum() / max(len(each), 1) for each in (hits, hits[:20]))]


def main() -> None:
    print(f"{FLIPPED:.0%} flipped; the mean of {TRIALS} trials, with the least and the most")
    print("| Data | Raters, judges | Candidates before | Recall | Precision | Of the first 20 | By a vote |")
    for name in SETS:
        cases, rng = jw.analyse(jw.calibrate(name))._cases, np.random.default_rng(0)
        trials = [flipped(cases, rng) for _ in range(TRIALS)]
        ours, plain = (
            np.array([quality(method(changed), planted) for changed, planted in trials]).T
            for method in (candidates, outvoted)
        )
        cells = [
            name,
            f"{len(cases.ratings.raters)}, {len(cases.answers)}",
            f"{len(candidates(cases)):,} of {len(cases.ratings.item):,}",
            *(f"{each.mean():.0%} ({each.min():.0%} to {each.max():.0%})" for each in ours),
            ", ".join(f"{each.mean():.0%}" for each in plain),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
