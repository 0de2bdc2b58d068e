"""How many labels a trust verdict takes: forecast before any exist, or estimated from those so far.

The forecast simulates people's labels around the judge's real verdicts, and puts them through calibration's
own intervals with the draw's strata and the runs' tasks. Errors fall evenly among the runs with one verdict,
so missed failures hide in the strata that the judge passes.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from judge_workbench.calibration.ratings import alpha_level, passing, positions_of
from judge_workbench.calibration.requirements import minimums_for, most_unscored
from judge_workbench.labelling.draws import DrawPlan
from judge_workbench.labelling.sampling import run_weights
from judge_workbench.records import Assessment, Estimate, Run, Scale, Status
from judge_workbench.records.calibration import RECALLS
from judge_workbench.records.estimate import Decision
from judge_workbench.records.record import Omitted, Record
from judge_workbench.rubrics.schema import Trust
from judge_workbench.stats.agreement import cohen_kappa
from judge_workbench.stats.alpha import krippendorff_alpha
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.clusters import Z
from judge_workbench.stats.design import Drawn, SampleDesign
from judge_workbench.stats.means import proportion
from judge_workbench.stats.significance import at_look
from judge_workbench.stats.wilson import wilson_margins

GOOD_RECALL = 0.9
GOOD_ALPHA = 0.8
WANTED_CHANCE = 0.8
_SIZES = (30, 40, 50, 60, 80, 100, 125, 150, 200, 250, 300, 400, 500, 600, 800, 1000, 1500, 2000, 3000, 5000)
_BY_BOOTSTRAP = {"alpha", "kappa"}
_TRIALS, _TRIALS_WITH_BOOTSTRAP, _BATCH = 400, 80, 20
# With this many labels on each side, a judge that is accurate enough is also better than chance.
_SAFE_FROM_CHANCE = 15

MOST_WORTH_ASKING = 10_000
_STEP = 1.15


class AssumedJudge(Record):
    """The good judge that is simulated: by its alpha, its accuracy on pairs, or its two recalls."""

    alpha: Omitted[float] = None
    accuracy: Omitted[float] = None
    fail_recall: Omitted[float] = None
    pass_recall: Omitted[float] = None
    fail_rate: Omitted[float] = None


class TrustForecast(Record):
    """How likely the drawn labels are to show that a good judge meets the `requirements`."""

    requirements: dict[str, float]
    chance: float
    trials: int
    labels_needed: int | None
    """How many labels in all make the chance 80%; `None` if even `most_tried` don't."""
    most_tried: int
    assumed: AssumedJudge
    failures: Omitted[float] = None
    """How many of the drawn runs people are expected to fail."""


class NoTrustForecast(Record):
    """No number of labels can show that this judge is trusted."""

    requirements: dict[str, float]
    chance: None = None
    reason: str


def forecast(
    assessment: Assessment, runs: list[Run], trust: Trust, plan: DrawPlan, *, is_stored: bool
) -> TrustForecast | NoTrustForecast:
    """Once the last draw `is_stored` it can't be made larger, so more labels cost another look."""
    verdicts = assessment.leading
    scale, said = verdicts.judge.answers_on(assessment.scale), [verdicts.judgements[run.id] for run in runs]
    judged = positions_of((each.verdict for each in said), scale)
    judgeable = np.array([each.status is not Status.NOT_APPLICABLE for each in said])
    minimums = minimums_for(scale, trust)
    unscored = float(np.mean(np.isnan(judged) & judgeable))
    most = most_unscored(trust)
    if unscored > most:
        reason = f"it left {unscored:.1%} of the runs unscored, and {100 * most:g}% is the most"
        return NoTrustForecast(requirements=minimums, reason=reason)
    if not plan.clusters.any():
        return NoTrustForecast(
            requirements=minimums, reason="all the runs are of one task, so there is no interval"
        )
    sides = _sides(judged, scale)
    classes = judged if sides is None else sides
    if len(np.unique(classes[~np.isnan(classes)])) < 2:
        return NoTrustForecast(requirements=minimums, reason="its verdicts don't tell any run from another")
    people = SimulatedRaters.around(judged, sides, scale)
    trial = _Trial(people, judgeable, minimums, plan)
    chance, enough = trial.chance(plan.counts, plan.looks), None
    if chance < WANTED_CHANCE:
        sizes = [each for each in _SIZES if plan.labels < each < len(runs)]
        sizes += [len(runs)] * (plan.labels < len(runs) <= _SIZES[-1])
        at = bisect_left(
            sizes, True, key=lambda size: trial.is_likely(plan.grown_to(size), plan.looks + is_stored)
        )
        enough = sizes[at] if at < len(sizes) else None
    return TrustForecast(
        requirements=minimums,
        chance=chance,
        trials=trial.count,
        labels_needed=plan.labels if chance >= WANTED_CHANCE else enough,
        most_tried=max(min(len(runs), _SIZES[-1]), plan.labels),
        assumed=people.assumed_judge(),
        failures=people.expected_failures(plan),
    )


def _sides(judged: Floats, scale: Scale) -> Floats | None:
    """1 for a pass or for `b`, 0 for a failure or for `a`, and NaN for a tie or no verdict."""
    if scale.kind == "pairwise":
        return np.where(judged == scale.position("tie"), np.nan, judged / 2)
    if scale.pass_at is None:
        return None
    return passing(judged, scale)


@dataclass(frozen=True)
class SimulatedRaters:
    """Draws the labels that people would give if the judge were good, to forecast a draw's outcome."""

    scale: Scale
    judged: Floats
    sides: Floats | None
    shares: Floats
    """Of side 0 and of side 1, as people see them."""
    recalls: Floats

    @classmethod
    def around(cls, judged: Floats, sides: Floats | None, scale: Scale) -> "SimulatedRaters":
        if sides is None:
            return cls(scale, judged, None, np.empty(0), np.empty(0))
        high = float(np.nanmean(sides))
        rare = min(high, 1 - high)
        # With 90% recall on both, a judge names each side at least 10% of the time. One that hardly does is
        # taken to be right about half of the rare side, and better than 90% on the other.
        share = max((rare - (1 - GOOD_RECALL)) / (2 * GOOD_RECALL - 1), rare / 2)
        recalls = np.array([GOOD_RECALL, 1 - (rare - GOOD_RECALL * share) / (1 - share)])
        order = slice(None, None, 1 if high >= 0.5 else -1)
        return cls(scale, judged, sides, np.array([share, 1 - share])[order], recalls[order])

    def label(self, places: Ints, rng: np.random.Generator) -> Floats:
        judged, luck = self.judged[places], rng.random(len(places))
        if self.sides is None:
            # Copying the judge this often, and otherwise any of its verdicts, gives that alpha and kappa.
            return np.where(luck < GOOD_ALPHA, judged, rng.choice(self.judged, len(places)))
        is_high, (low, high) = luck >= self._chance_of_low(self.sides[places]), self._nearest()
        is_tie = np.isnan(self.sides[places]) & ~np.isnan(judged)
        return np.where(is_tie | (is_high == self.sides[places]), judged, np.where(is_high, high, low))

    def assumed_judge(self) -> AssumedJudge:
        if self.sides is None:
            return AssumedJudge(alpha=GOOD_ALPHA)
        if self.scale.kind == "pairwise":
            return AssumedJudge(accuracy=float(self.shares @ self.recalls))
        fails, passes = self.recalls.tolist()
        return AssumedJudge(fail_recall=fails, pass_recall=passes, fail_rate=float(self.shares[0]))

    def expected_failures(self, plan: DrawPlan) -> float | None:
        if self.sides is None or self.scale.kind == "pairwise":
            return None
        return float(self._chance_of_low(self.sides) @ (1 / run_weights(plan.strata, plan.counts)))

    def _chance_of_low(self, sides: Floats) -> Floats:
        right, wrong = self.shares * self.recalls, self.shares * (1 - self.recalls)
        given = [right[0] / (right[0] + wrong[1]), wrong[0] / (wrong[0] + right[1])]
        chances: Floats = np.select([sides == 0, sides == 1], given, self.shares[0])
        return chances

    def _nearest(self) -> tuple[float, float]:
        """What people say on each side when they differ from the judge."""
        if self.scale.pass_at is None:
            return self.scale.position("a"), self.scale.position("b")
        mark = self.scale.position(self.scale.pass_at)
        step = (mark - self.scale.ends[0]) / 10 if self.scale.kind == "interval" else 1
        return mark - step, mark


class _Trial:
    def __init__(
        self, people: SimulatedRaters, judgeable: Flags, minimums: dict[str, float], plan: DrawPlan
    ) -> None:
        self._people, self._judgeable, self._minimums, self._plan = people, judgeable, minimums, plan
        self._rng = np.random.default_rng(0)
        self._members = [np.flatnonzero(plan.strata == code) for code in range(len(plan.counts))]
        self.count = _TRIALS_WITH_BOOTSTRAP if minimums.keys() & _BY_BOOTSTRAP else _TRIALS

    def chance(self, counts: Ints, look: int, trials: int | None = None) -> float:
        return float(np.mean([self._passes(counts, look) for _ in range(trials or self.count)]))

    def is_likely(self, counts: Ints, look: int) -> bool:
        """It stops as soon as the answer is plain."""
        found: list[float] = []
        while len(found) * _BATCH < self.count:
            found.append(self.chance(counts, look, _BATCH))
            error = math.sqrt(WANTED_CHANCE * (1 - WANTED_CHANCE) / (len(found) * _BATCH))
            if abs(np.mean(found) - WANTED_CHANCE) > 2 * error:
                break
        return bool(np.mean(found) >= WANTED_CHANCE)

    def _passes(self, counts: Ints, look: int) -> bool:
        picks = zip(self._members, counts, strict=True)
        places = np.concatenate([self._rng.choice(own, count, replace=False) for own, count in picks])
        places = places[self._judgeable[places]]
        truth, judged = self._people.label(places, self._rng), self._people.judged[places]
        drawn = Drawn(self._plan.strata[places], np.array([len(own) for own in self._members]), counts)
        design = SampleDesign.stratified(self._plan.clusters[places], drawn)
        scale, minimums = self._people.scale, self._minimums
        if scale.kind == "pairwise" and min(np.sum(truth == 0), np.sum(truth == 2)) < _SAFE_FROM_CHANCE:
            minimums = minimums | {"kappa": minimums.get("kappa", 1e-9)}
        for name, minimum in minimums.items():
            found = _statistic(name, truth, judged, design, scale)
            found = at_look(found, look, is_share=name not in _BY_BOOTSTRAP)
            if found.against(least=minimum) is not Decision.PASS:
                return False
        return True


def _statistic(name: str, truth: Floats, judged: Floats, design: SampleDesign, scale: Scale) -> Estimate:
    if name in RECALLS:
        side = name == "pass_recall"
        members, hits = (np.asarray(_sides(each, scale) == side) for each in (truth, judged))
        return proportion(hits[members], design[members], exact_if_few=True)
    kept = ~np.isnan(truth + judged)
    if name == "accuracy" and scale.kind == "pairwise":
        kept &= truth != scale.position("tie")
    truth, judged, design = truth[kept], judged[kept], design[kept]
    if name == "accuracy":
        return proportion(truth == judged, design)
    if name == "kappa":
        return cohen_kappa(truth.astype(int), judged.astype(int), len(scale.levels), design)
    items = np.tile(np.arange(len(truth)), 2)
    return krippendorff_alpha(items, np.append(truth, judged), alpha_level(scale), design)


def more_labels(
    estimate: Estimate, bar: float, items: int, *, is_share: bool, now: float = Z, then: float = Z
) -> int | None:
    """Further items like the `items` so far. `None` means that no reasonable number would do.

    The true value is as uncertain as its interval says. The answer is the size at which the interval,
    wherever it then lies, has an 80% chance of being clear of the bar, with the new labels on new tasks.
    The estimate's interval is `now` standard errors each way, and the one that decides will be `then`.
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high is None or low == high:
        return None
    if is_share:
        chance = _for_a_share(value, high - low, estimate.n, bar, now, then)
    else:
        chance = _for_any(value, (value - low if value > bar else high - value) / now, bar, then)
    more = 10.0
    while more <= max(MOST_WORTH_ASKING, 10 * items):
        if chance(more / items) >= WANTED_CHANCE:
            unit = 10 ** max(math.floor(math.log10(more)) - 1, 1)
            return int(math.ceil(more / unit) * unit)
        more *= _STEP
    return None


def _for_any(value: float, error: float, bar: float, z: float) -> Callable[[float], float]:
    def chance(growth: float) -> float:
        final = error / math.sqrt(1 + growth)
        drift = math.sqrt(error**2 - final**2)
        return float(ndtr((value - bar - z * final) / drift) + ndtr((bar - value - z * final) / drift))

    return chance


def _for_a_share(
    share: float, width: float, count: int, bar: float, now: float, then: float
) -> Callable[[float], float]:
    """Exact for a small class, where the normal approximation asks for several times too many."""
    # Here, as it is slow to load and `judge label` needs only the forecast.
    from scipy.stats import betabinom

    unclustered = sum(wilson_margins(share, share * (1 - share), count, z=now))
    size = count * min((unclustered / width) ** 2, 1)

    def chance(growth: float) -> float:
        added = math.floor(size * growth)
        hits = np.arange(added + 1)
        final, total = (share * size + hits) / (size + added), size + added
        # Wilson's interval excludes the bar exactly when this score test rejects it.
        clear = np.abs(final - bar) > then * math.sqrt(bar * (1 - bar) / total)
        return (
            float(betabinom.pmf(hits[clear], added, share * size + 0.5, (1 - share) * size + 0.5).sum())
            if added
            else 0.0
        )

    return chance
