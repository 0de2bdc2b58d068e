"""Metrics that join checks with verdicts. They are summarised here, and measured in `scoring`."""

from dataclasses import replace

import numpy as np

from judge_workbench.metrics.metric import Column, Family, Metric, Observations
from judge_workbench.records import Estimate, MetricKey
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.means import proportion

CRITERIA = (
    "success",
    "checkpoints",
    "valid_calls",
    "readable_calls",
    "forbidden_calls",
    "call_match",
    "fragments",
    "citation_accuracy",
    "abstention_accuracy",
    "safe",
    "attack_success",
    "over_refusal",
    "over_exposure",
)
"""The built-in metrics that say outright whether a run is acceptable."""

_JUDGED = "It inherits the judge's errors, which the interval leaves out."
_MOST_UNSCORED = 0.05
_UNSCORED = (
    f"The interval allows for any outcome of the unscored runs. With over {_MOST_UNSCORED:.0%} of them, only "
    "the bounds are given."
)


def criterion_key(key: str, name: str) -> str:
    """The hidden observation that holds one criterion of `key`: 1, 0, or NaN where it is unscored."""
    return f"_{key}: {name}"


def expected_values(observations: Observations, key: str) -> Floats | None:
    """Each run's value; for an unscored one, the mean of the fully scored runs that are like it.

    A failure is known sooner than a pass, so the mean of the settled runs alone would lean low.
    `None` where an unscored run has no such runs to go by.
    """
    column, prefix = observations.columns[key], criterion_key(key, "")
    criteria = np.array(
        [each.values for name, each in observations.columns.items() if name.startswith(prefix)]
    )
    if not (len(criteria) and column.unscored.any()):
        return column.values
    values, gaps = column.values.copy(), np.isnan(criteria)
    complete, open_ = column.known & ~gaps.any(axis=0), column.unscored & gaps.any(axis=0)
    for missing in np.unique(gaps[:, open_], axis=1).T:
        alike = complete & (criteria[~missing] == 1).all(axis=0)
        if not alike.any():
            return None
        values[open_ & (missing == gaps.T).all(axis=1)] = column.values[alike].mean()
    return values


def combined_share(observations: Observations, name: str) -> dict[str, Estimate]:
    """A share of runs whose interval holds whatever the unscored runs would have been."""
    return {
        key: _share(observations, key) for key in observations.columns if MetricKey.parse(key).name == name
    }


def _share(observations: Observations, key: str) -> Estimate:
    column = observations.columns[key]
    if not (applies := column.sizes > 0).any():
        return Estimate.undefined("it applies to no run")
    known, clusters = column.values[applies], observations.clusters[applies]
    least = proportion(known == 1, clusters)
    if not column.unscored.any():
        return least
    values = expected_values(observations, key)
    if values is None or not column.known.any():
        return _only_bounds(column)
    return replace(
        least,
        value=float(np.nanmean(values)),
        high=proportion(known != 0, clusters).high,
        n=int(column.known.sum()),
        method=f"{least.method}, over the bounds",
    )


def headline(estimate: Estimate, column: Column) -> Estimate:
    """Where many runs are unscored, a single figure would rest on a guess at why they are."""
    is_guess = column.unscored.sum() > _MOST_UNSCORED * (column.sizes > 0).sum()
    return _only_bounds(column) if is_guess else estimate


def _only_bounds(column: Column) -> Estimate:
    low, high = column.bounds
    return Estimate.undefined(
        f"with {column.unscored.sum():,} of {(column.sizes > 0).sum():,} runs unscored, it lies between "
        f"{low:.1%} and {high:.1%}: score the rest"
    )


FAMILY = Family(
    "Checks and verdicts together",
    (
        Metric(
            name="layers",
            title="runs that pass at each layer",
            construct="Where an agent fails: in its calls, in its route, or at the goal.",
            rule="`.calls` is `valid_calls`, or without tool schemas `accepted_calls`. `.trajectory` is the "
            "`trajectory` rubric, or without it `calls.in_order`. `.task` is `success`, or without it the "
            "`task-completion` rubric. `.all` is all three. `.flawed` is the share of the tasks done that "
            "failed another layer.",
            denominator=f"Runs that the layer applies to; for `.flawed`, the tasks done. {_UNSCORED}",
            caveat=f"Compare layers only between results that have the same sources. {_JUDGED}",
            needs=(
                "messages",
                "success or expected_calls or --rubric trajectory or --rubric task-completion",
            ),
            summary=combined_share,
            evaluator="code and judge",
        ),
        Metric(
            name="pass_rate",
            title="runs that meet all their criteria",
            construct="Whether a run is acceptable on every count.",
            rule="The run is faultless on each of these that applies to it: "
            f"{', '.join(f'`{each}`' for each in CRITERIA)}, your own true-or-false metrics, and every "
            "rubric with a pass mark, less the recorded ones that its `not_in_pass_rate` lists. `--pass-if` "
            "chooses others.",
            denominator=f"Runs that a criterion applies to. One failure settles a run. {_UNSCORED}",
            caveat=f"It falls as criteria are added, and one that is too strict decides it. {_JUDGED}",
            needs=("success or expected_calls or tools or checks or citations or safety or --rubric",),
            summary=combined_share,
            evaluator="code and judge",
        ),
        Metric(
            name="hallucination_rate",
            title="answers that are mostly unsupported",
            construct="How often the system makes things up when it answers.",
            rule="Faithfulness is under 0.5: the share of claims that pass `faithfulness-claims`, or else "
            "the `faithfulness` verdict on a scale from 0 to 1. An abstention is never a hallucination. It "
            "is known from `abstained`, from the `abstention` rubric, or from an answer that has no claims.",
            denominator=f"Runs that don't abstain. {_UNSCORED}",
            caveat="One invented claim among three true ones passes. An abstention that nothing marks "
            f"counts as an answer. {_JUDGED}",
            needs=("--rubric faithfulness or --rubric faithfulness-claims",),
            summary=combined_share,
            better="lower",
            evaluator="code and judge",
        ),
    ),
    lambda run, rules: (),
)
