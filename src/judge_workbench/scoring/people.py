"""People's labels in the place of a judge's verdicts, and what they then say of any metric."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from judge_workbench.calibration.ratings import Ratings, build_ratings, numbers_at
from judge_workbench.judging.combine import over_units
from judge_workbench.judging.steps import Steps
from judge_workbench.labelling.draws import JudgeScores
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.metrics.metric import Column
from judge_workbench.records import (
    Assessment,
    Estimate,
    Judgement,
    Label,
    MetricKey,
    Run,
    Scale,
    Status,
    Value,
    Verdicts,
)
from judge_workbench.records.estimate import Decision, rescaled
from judge_workbench.records.slices import cluster_codes
from judge_workbench.rubrics import Rubric
from judge_workbench.scoring.estimators import estimator_for
from judge_workbench.scoring.estimators.base import Basis
from judge_workbench.scoring.rubric_metrics import ends_of, items_of
from judge_workbench.stats.arrays import Flags, Floats, Ints
from judge_workbench.stats.corrected import LabelledRuns, corrected_difference, corrected_mean, paired_gap
from judge_workbench.stats.paired import from_own_intervals
from judge_workbench.stats.rogan_gladen import error_rates, rogan_gladen
from judge_workbench.stats.significance import tail_at
from judge_workbench.stats.stratified import About

_CONTRADICTED = (
    "people's labels contradict the judge, and don't stand for these runs: draw more with `judge label`"
)
_NOTHING = Estimate.undefined("none of these runs has a label")


@dataclass(frozen=True)
class LabelEstimate:
    """What people's labels give for a metric, or for a difference in it."""

    estimate: Estimate
    """About the system, like the judge's own figure."""
    these_runs: Estimate
    """About just the runs that were judged, so it can show that the judge is wrong on them."""
    is_sample: bool
    """Whether the labelled runs are known to stand for the rest. Otherwise it can only cast doubt."""

    def contradicts(self, judged: float) -> bool:
        """Whether the judge's figure for these runs is outside the interval, by more than rounding."""
        return self.these_runs.against(least=judged - 1e-9, most=judged + 1e-9) is Decision.FAIL


@dataclass(frozen=True)
class LabelledMetric:
    """One metric by people and by the judge. Each array has an entry for each run, or each unit."""

    items: LabelledRuns
    """Its labels are all that people gave, drawn or not, from 0 to 1."""
    judged: Floats
    owners: Ints
    """The place of each item's run."""
    by_people: Flags
    """The items whose value a person's label decided. A failed check decides some others."""
    sampling: Sampling
    ends: tuple[float, float] = (0.0, 1.0)
    undrawn: "LabelledMetric | None" = None
    """The labels that no draw chose, where there are draws too."""

    @cached_property
    def _basis(self) -> Basis | None:
        return estimator_for(self.sampling).basis

    @property
    def is_sample(self) -> bool:
        # Units come a run at a time, and not as a random sample of units.
        is_of_runs = len(np.unique(self.owners)) == len(self.owners)
        return is_of_runs and self._basis == "labels"

    def figure(self, runs: Flags) -> LabelEstimate | None:
        """Over the flagged runs, or `None` where their labels give no interval."""
        within, tail = runs[self.owners], tail_at(self.sampling.looks)
        if not (within & self.by_people).any():
            return None
        estimate = self._mean(within, "system", tail)
        if estimate.low is None:
            return None
        return LabelEstimate(estimate, self._mean(within, "runs", tail), self.is_sample)

    def contradicts(self, judged: float | None, runs: Flags) -> bool:
        """Whether the labels rule out the judge's share; if it has none, every share within its bounds."""
        if (figure := self.figure(runs)) is None:
            return False
        if judged is None:
            low, high = (np.nan_to_num(self.judged[runs[self.owners]], nan=end).mean() for end in (0, 1))
            judged = float(np.clip(figure.these_runs.value or 0, low, high))
        return figure.contradicts(judged)

    def samples(self, runs: Flags) -> list["LabelledMetric"]:
        """The sets of labels to check the judge against: all of them, and apart those that no draw chose.

        The undrawn stop counting once a finished draw has as many labels on the flagged runs, or rules out
        their figure.
        """
        if self.undrawn is None:
            return [self]
        undrawn, own = replace(self.undrawn, ends=self.ends), self.by_people & runs[self.owners]
        if self.sampling.is_any_finished:
            theirs = undrawn.by_people if undrawn.sampling.kind == "random" else ~self.items.chosen
            if 2 * (own & theirs).sum() <= own.sum():
                return [self]
            drawn, other = self.figure(runs), undrawn.figure(runs)
            if drawn and other and independent_difference(drawn.these_runs, other.these_runs).excludes(0):
                return [self]
        return [self, undrawn]

    def change_from(
        self, before: "LabelledMetric", runs: tuple[Flags, Flags], tasks: tuple[Ints, Ints]
    ) -> LabelEstimate | None:
        """This side less `before`. A task that both have has one code in `tasks`."""
        old, new = before.figure(runs[0]), self.figure(runs[1])
        if old is None or new is None:
            return None
        if "error rates" in (before._basis, self._basis):
            estimate = independent_difference(new.estimate, old.estimate)
        else:
            one, other = (
                replace(side.items, clusters=codes[side.owners])
                for side, codes in zip((before, self), tasks, strict=True)
            )
            tail = tail_at(before.sampling.looks + self.sampling.looks - 1)
            within = runs[0][before.owners], runs[1][self.owners]
            found = corrected_difference(one, other, within=within, tail=tail)
            estimate = rescaled(found, 0, self.ends[1] - self.ends[0])
        return LabelEstimate(
            estimate, independent_difference(new.these_runs, old.these_runs), old.is_sample and new.is_sample
        )

    def certain(self, runs: Flags) -> tuple[float, float]:
        """The least and the most that it can be on the flagged runs, whatever the unlabelled ones are."""
        values, (low, high) = self.items.labels[runs[self.owners]], self.ends
        least, most = (float(np.nan_to_num(values, nan=end).mean()) if len(values) else end for end in (0, 1))
        return low + (high - low) * least, low + (high - low) * most

    def gap(self, runs: Flags) -> Estimate:
        """The judge's figure less people's on the flagged, scored runs, paired, as a share of the scale."""
        judged = np.where(runs[self.owners], self.judged, np.nan)
        scored = ~np.isnan(judged)
        if not scored.any():
            return _NOTHING
        if self._basis == "error rates":
            own, found = float(self.judged[scored].mean()), self._by_error_rates(scored)
            return found if found.low is None else independent_difference(Estimate(own, own, own), found)
        return paired_gap(self.items, judged, tail=tail_at(self.sampling.looks))

    def _mean(self, within: Flags, about: About, tail: float) -> Estimate:
        if self._basis == "error rates":
            return self._by_error_rates(within)
        return rescaled(corrected_mean(self.items, about=about, within=within, tail=tail), *self.ends)

    def _by_error_rates(self, within: Flags) -> Estimate:
        """Labels that were picked by what they say give only the judge's error rates."""
        truth, judged, clusters = self.items.labels, self.judged, self.items.clusters
        scored, settled = ~np.isnan(judged), ~np.isnan(truth) & ~self.by_people
        both, rest = scored & self.by_people, within & scored & ~settled
        if not (both.any() and rest.any() and np.isin([truth[both], judged[both]], (0, 1)).all()):
            return _NOTHING
        rates = error_rates(truth[both], judged[both], clusters[both], None, None)
        count, hits = (rest | (within & settled)).sum(), truth[within & settled].sum()
        found = rogan_gladen(judged[rest] == 1, clusters[rest], rates)
        return rescaled(found, float(hits / count), float((hits + rest.sum()) / count))


def independent_difference(one: Estimate, other: Estimate) -> Estimate:
    """`one` less `other`. Each must have a value."""
    return from_own_intervals(other, one, 0.0, one.n + other.n).estimate


def in_place_of(
    judged: Estimate, by_rubric: Sequence[LabelledMetric], runs: Flags, *, is_contradicted: bool
) -> Estimate | None:
    """People's figure for a share on the flagged runs, or why there is none; `None` if the judge's stands.

    `is_contradicted` sets the judge's figure aside regardless, as in a slice of runs that contradict it.
    """
    against = [[e for e in own.samples(runs) if e.contradicts(judged.value, runs)] for own in by_rubric]
    if not (is_contradicted or any(against)):
        return None
    usable = [
        figure.estimate
        for own, samples in zip(by_rubric, against, strict=True)
        if any(each.is_sample for each in (samples if any(against) else [own]))
        and (figure := own.figure(runs))
    ]
    if not usable:
        return Estimate.undefined(_CONTRADICTED)
    # Each rubric's labels leave some of the other judges' errors in, so the furthest has the fewest.
    found = max(usable, key=lambda each: abs((each.value or 0) - (judged.value or 0)))
    return replace(found, method=f"{found.method}, from people's labels")


@dataclass(frozen=True)
class HumanLabels:
    """People's settled labels of some of these runs, under one rubric."""

    runs: Sequence[Run]
    judged: Assessment
    said: dict[str, Judgement]
    """For each labelled run, the leading judge's judgement with people's answers in the place of its own."""
    whole: frozenset[str]
    """The runs whose verdict is people's."""
    in_parts: frozenset[str]
    """Those that have a labelled passage, claim or step."""
    sampling: Sampling
    grades: dict[str, float]
    """Each graded run's median. Against one that was rounded down, a fair judge would look lenient."""

    @classmethod
    def of(
        cls,
        runs: Sequence[Run],
        assessment: Assessment,
        labels: Sequence[Label],
        sampling: Sampling,
        rubric: Rubric | None = None,
        steps: Steps | None = None,
    ) -> "HumanLabels | None":
        """`None` without a usable label by a person: a model's labels outrank no judge."""
        labels, lead = [each for each in labels if each.source == "human"], assessment.leading
        scale, answers = assessment.scale, lead.judge.answers_on(assessment.scale)
        of_runs = _sound_ratings([each for each in labels if each.unit is None], runs, scale)
        of_units = _sound_ratings(
            [e for e in labels if e.unit is not None], runs, steps.scale if steps else scale
        )
        whole, parts = _consensus(of_runs, answers), _consensus(of_units, steps.scale if steps else answers)
        said, decided = {}, set(whole)
        for key in whole.keys() | parts.keys():
            own = _with_units(lead.judgements[key], parts.get(key, {}))
            if key in whole:
                own = _with_verdict(own, whole[key][None], answers, keep_units=bool(steps) or key in parts)
            elif rubric and rubric.unit != "run" and not steps:
                derived = over_units(own.units, answers, rubric.combine, rubric.unit).verdict
                if derived is not None:
                    own = _with_verdict(own, derived, answers, keep_units=True)
                    decided.add(key)
            said[key] = steps.locate_in(key, own) if steps and key in parts else own
        if not said:
            return None
        grades = _medians(of_runs) if of_runs and answers.graded else {}
        return cls(runs, assessment, said, frozenset(decided), frozenset(parts), sampling, grades)

    @cached_property
    def overruling(self) -> Assessment:
        """The rubric's verdicts, with people's wherever there is one."""
        return self._with(self.judged.leading.judgements | self.said)

    def at_either_end(self) -> list[Assessment]:
        """As if every run had the worst verdict, and the best."""
        levels = self.judged.leading.judge.answers_on(self.judged.scale).ranked
        ids = [run.id for run in self.runs]
        return [self._with(dict.fromkeys(ids, Judgement(Status.SCORED, levels[at]))) for at in (0, -1)]

    def on(self, key: MetricKey) -> LabelledMetric | None:
        """One of the rubric's own metrics, if it is a mean of items that people labelled."""
        lead = self.judged.leading
        scale, key = (
            lead.judge.answers_on(self.judged.scale),
            replace(key, part="mean") if key.is_grade else key,
        )
        is_of_units, is_grade = key.is_of_units, key.is_grade
        has_rate = scale.pass_at is not None or scale.kind == "pairwise"
        is_mean = is_of_units or key.is_class or (key.is_main and has_rate) or (is_grade and scale.graded)
        labelled = self.in_parts if is_of_units else self.whole
        if not (is_mean and labelled):
            return None
        items, rows = items_of(key, scale), []
        for at, run in enumerate(self.runs):
            judge = items(lead.judgements[run.id])
            people = items(self.said[run.id]) if run.id in labelled else []
            people = [self.grades[run.id]] if is_grade and run.id in self.grades else people
            count = len(people) or len(judge) or not is_of_units
            pairs = (each if len(each) == count else [np.nan] * count for each in (people, judge))
            rows += [(at, *each) for each in zip(*pairs, strict=True)]
        places, *values = np.array(rows, float).reshape(-1, 3).T
        low, high = ends_of(key, scale)
        truth, judged = ((each - low) / (high - low) for each in values)
        return replace(
            self._labelled(self.sampling, places.astype(np.int64), truth, judged), ends=(low, high)
        )

    def within(self, by_people: Column, by_judge: Column, at_ends: Sequence[Column]) -> LabelledMetric | None:
        """A combined rate, from its column with people's labels and with the judge's verdicts.

        `at_ends` are its columns under `at_either_end`. Where they agree, no label could change the run.
        """
        places = np.flatnonzero(by_people.sizes)
        if not (self.whole and len(places)):
            return None
        settled = (at_ends[0].values == at_ends[1].values)[places] & by_people.known[places]
        labelled = np.array([self.runs[at].id in self.whole for at in places.tolist()])
        truth = np.where(labelled | settled, by_people.values[places], np.nan)
        return self._labelled(self.sampling, places, truth, by_judge.values[places], settled)

    def _labelled(
        self, sampling: Sampling, owners: Ints, truth: Floats, judged: Floats, settled: Flags | None = None
    ) -> LabelledMetric:
        """Items that another criterion has `settled` need no label: they are a stratum known in full."""
        settled = np.zeros(len(owners), dtype=bool) if settled is None else settled
        scores, strata = JudgeScores.of(self.judged, self.runs), sampling.strata
        if sampling.kind == "unknown":
            # They may have been picked by the judge's verdict, which weighting by it undoes.
            verdicts = np.round(2 * scores.values) if scores.passes is None else scores.passes
            strata = np.nan_to_num(verdicts, nan=3).astype(np.int64)
        clusters = np.array(cluster_codes(self.runs))
        predictions = scores.values[owners] if estimator_for(sampling).uses_scores else None
        strata = np.where(settled, strata[owners].max(initial=0) + 1, strata[owners])
        items = LabelledRuns(truth, sampling.chosen[owners] | settled, strata, clusters[owners], predictions)
        found = LabelledMetric(items, judged, owners, ~np.isnan(truth) & ~settled, sampling)
        if sampling.undrawn is None:
            return found
        own = np.where(sampling.undrawn.chosen[owners] | settled, truth, np.nan)
        return replace(found, undrawn=self._labelled(sampling.undrawn, owners, own, judged, settled))

    def _with(self, judgements: dict[str, Judgement]) -> Assessment:
        return replace(self.judged, verdicts=[Verdicts(self.judged.leading.judge, judgements)])


def _consensus(ratings: Ratings | None, answers: Scale) -> dict[str, dict[str | None, Value]]:
    """By run and unit, on the scale that the judge `answers` on. An unsettled item has none."""
    if ratings is None:
        return {}
    scale, found = ratings.scale, defaultdict[str, dict[str | None, Value]](dict)
    for run, unit, position in zip(ratings.runs, ratings.units, ratings.consensus.tolist(), strict=True):
        if not np.isnan(position):
            value = scale.value_at(position)
            found[run.id][unit] = value if answers == scale else answers.ranked[scale.passes(value)]
    return dict(found)


def _medians(ratings: Ratings) -> dict[str, float]:
    grades = numbers_at(ratings.median, ratings.scale).tolist()
    settled = ~np.isnan(ratings.consensus)
    return {run.id: grade for run, grade, has in zip(ratings.runs, grades, settled, strict=True) if has}


def _sound_ratings(labels: Sequence[Label], runs: Sequence[Run], scale: Scale) -> Ratings | None:
    sound = sound_labels(labels, scale)
    return build_ratings(sound, runs, scale) if sound else None


def sound_labels(labels: Sequence[Label], scale: Scale) -> list[Label]:
    """A cell that is off the scale, or a rater's two answers on one item, must not silence the rest."""
    parse, given = cache(scale.parse), defaultdict(set)
    for each in labels:
        given[each.item].add(parse(each.label))
    return [each for each in labels if len(own := given[each.item]) == 1 and None not in own]


def _with_units(judgement: Judgement, labels: dict[str | None, Value]) -> Judgement:
    units = {each.unit: each for each in judgement.units}
    units |= {unit: Judgement(Status.SCORED, value, unit=unit) for unit, value in labels.items()}
    return replace(judgement, units=tuple(units.values()))


def _with_verdict(judgement: Judgement, verdict: Value, scale: Scale, *, keep_units: bool) -> Judgement:
    """The judge's claims and passages go with its verdict, where people overrule that."""
    return replace(
        judgement,
        status=Status.SCORED,
        verdict=verdict,
        probabilities={str(level): float(level == verdict) for level in scale.levels},
        units=judgement.units if keep_units or verdict == judgement.verdict else (),
    )
