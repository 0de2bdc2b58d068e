"""How often simulated judges are trusted, and how often the labels asked for settle it. Prints Markdown.

python benchmarks/verdict_validity.py [--draws 1000] [--seed 2]
"""

import argparse
from collections import Counter
from dataclasses import dataclass

import numpy as np

from judge_workbench.calibration.agreement import class_recalls
from judge_workbench.calibration.answers import answers_from
from judge_workbench.calibration.ranking import over_trivial, trivial_judges
from judge_workbench.calibration.raters import human_ceiling
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.calibration.requirements import AgreementEvidence
from judge_workbench.calibration.verdict import decide_trust
from judge_workbench.records import BINARY, Estimate, JudgeInfo, Judgement, Label, Run, Status
from judge_workbench.records.calibration import BriefAgreement, PassFail, TrustDecision
from judge_workbench.rubrics import Trust
from judge_workbench.stats.alpha import krippendorff_alpha

SIZES = (30, 50, 100, 200)
PASS_RATES = (0.5, 0.8, 0.95)
_SAID = [Judgement(Status.SCORED, level) for level in BINARY.levels]


@dataclass(frozen=True)
class Scenario:
    """A judge's recall on true passes and true failures, and raters who each err at `rater_error`."""

    pass_recall: float
    fail_recall: float
    raters: int = 1
    rater_error: float = 0.0


SCENARIOS = {
    "always pass": Scenario(1, 0),
    "coin": Scenario(0.5, 0.5),
    "always pass, 3 noisy raters": Scenario(1, 0, 3, 0.2),
    "coin, 3 noisy raters": Scenario(0.5, 0.5, 3, 0.2),
    "recall 65% on failures": Scenario(0.99, 0.65),
    "recall 90% on both": Scenario(0.9, 0.9),
}


def draw(scenario: Scenario, size: int, pass_rate: float, rng: np.random.Generator) -> np.ndarray:
    """A row for each run: the judge's verdict, and then each rater's label."""
    truth = rng.random(size) < pass_rate
    judged = np.where(
        truth, rng.random(size) < scenario.pass_recall, rng.random(size) >= scenario.fail_recall
    )
    labels = truth[:, None] ^ (rng.random((size, scenario.raters)) < scenario.rater_error)
    return np.column_stack([judged, labels]).astype(int)


def decide(rows: np.ndarray) -> TrustDecision:
    runs = [Run(str(at)) for at in range(len(rows))]
    labels = [
        Label(str(at), str(by), str(said))
        for at, row in enumerate(rows.tolist())
        for by, said in enumerate(row[1:])
    ]
    ratings = build_ratings(labels, runs, BINARY)
    answers = answers_from(
        JudgeInfo(name="judge", kind="recorded", fingerprint=""), BINARY, [_SAID[said] for said in rows[:, 0]]
    )
    ceiling, alpha, leads = human_ceiling(ratings, answers), Estimate.undefined("there is one rater"), {}
    if ceiling.items:
        alpha = krippendorff_alpha(ratings.item, ratings.position, "nominal")
        leads = over_trivial(ratings, answers, trivial_judges(ratings))
    # The default requirements are on the recalls alone, and the other figures are slow.
    (passes, failures), unused = class_recalls(ratings, answers), Estimate.undefined("not needed")
    recalls = PassFail(kappa=unused, pass_recall=passes, fail_recall=failures)
    agreed = BriefAgreement(accuracy=unused, kappa=unused, alpha=unused, pass_fail=recalls)
    evidence = AgreementEvidence(agreed, ceiling, leads, alpha)
    return decide_trust(ratings, answers, Trust(), evidence, {})


def verdicts(scenario: Scenario, size: int, pass_rate: float, draws: int, seed: int) -> Counter[str]:
    rng = np.random.default_rng([seed, size, round(pass_rate * 100)])
    return Counter(decide(draw(scenario, size, pass_rate, rng)).verdict for _ in range(draws))


def settled_by_the_labels_asked_for(
    size: int, pass_rate: float, draws: int, seed: int
) -> tuple[int, float, float]:
    """For a good judge: how often a number was given, its median, and how often that many settled it."""
    rng, scenario = np.random.default_rng([seed, size]), SCENARIOS["recall 90% on both"]
    asked, settled = [], []
    for _ in range(draws):
        rows = draw(scenario, size, pass_rate, rng)
        if more := decide(rows).labels_needed:
            asked.append(more)
            settled.append(
                decide(np.vstack([rows, draw(scenario, more, pass_rate, rng)])).verdict != "inconclusive"
            )
    return len(asked), float(np.median(asked)), float(np.mean(settled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    print(f"Share trusted / untrusted, of {options.draws:,} draws a cell\n")
    print(
        f"| Judge | Pass rate | {' | '.join(f'{size} labels' for size in SIZES)} "
        f"|\n|{'---|' * (len(SIZES) + 2)}"
    )
    for name, scenario in SCENARIOS.items():
        for pass_rate in PASS_RATES:
            counts = [verdicts(scenario, size, pass_rate, options.draws, options.seed) for size in SIZES]
            cells = [
                f"{each['trusted'] / options.draws:.3f} / {each['untrusted'] / options.draws:.2f}"
                for each in counts
            ]
            print(f"| {name} | {pass_rate} | {' | '.join(cells)} |", flush=True)
    print(
        "\n| Labels so far | Pass rate | Draws with a number | Median asked for | Settled by them "
        "|\n|---|---|---|---|---|"
    )
    for size, pass_rate in ((30, 0.5), (50, 0.8), (100, 0.8), (100, 0.95)):
        given, median, settled = settled_by_the_labels_asked_for(
            size, pass_rate, options.draws // 4, options.seed
        )
        print(f"| {size} | {pass_rate} | {given} | {median:.0f} | {settled:.2f} |")


if __name__ == "__main__":
    main()
