"""A scored run set with all that is known of its judges. Summaries, comparisons and gates start from it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judge_workbench.calibration.ratings import Ratings, build_ratings
from judge_workbench.errors import InputError, quoted
from judge_workbench.metrics.metric import Column, Metric
from judge_workbench.records import Assessment, Draw, Estimate, MetricKey, Run
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.estimators import Estimator
from judge_workbench.scoring.evidence import Evidence
from judge_workbench.scoring.people import HumanLabels, LabelledMetric, in_place_of
from judge_workbench.scoring.rubric_metrics import metrics_of, ratings
from judge_workbench.stats.arrays import Flags
from judge_workbench.store import Results

Origin = Metric | Assessment
"""What gives an estimate: a check, or a rubric."""

log = logging.getLogger("judge_workbench")


def key_of(text: str, origin: Origin) -> MetricKey:
    """The name of one of the estimates that `origin` gives."""
    return MetricKey.parse(text, {origin.name: origin.scale} if isinstance(origin, Assessment) else {})


@dataclass(frozen=True)
class Scored:
    """Runs with their verdicts, checks, labels and calibrations, from which any figure can be computed."""

    results: Results
    measured: Measured
    evidence: dict[str, Evidence]
    """By rubric."""
    draws: Sequence[Draw] = ()
    carries: bool = False
    """Whether the user asked for what-ifs from error rates that were measured on other runs."""
    unjudged: Sequence[Assessment] = ()
    """The questions that only labels answer. They are no part of the results that are stored."""

    @property
    def rubrics(self) -> list[Assessment]:
        return [*self.results.assessments, *self.unjudged]

    def is_unjudged(self, origin: Origin) -> bool:
        return any(each is origin for each in self.unjudged)

    @property
    def runs(self) -> list[Run]:
        return self.results.dataset.runs

    def flags(self, places: Sequence[int]) -> Flags:
        """For each run, whether it is at one of `places`."""
        return np.isin(np.arange(len(self.runs)), places)

    def correction(self, rubric: str) -> Estimator | None:
        """The rubric's estimator, which gives a what-if only on request."""
        found = self.evidence[rubric].correction
        return found.unless_asked if found and found.unless_asked and not self.carries else found

    def parse(self, key: str) -> MetricKey:
        """The name of one of these results' estimates."""
        return MetricKey.parse(key, {each.name: each.scale for each in self.rubrics})

    def estimates(self, places: Sequence[int] | None = None) -> dict[str, Estimate]:
        """Every metric, over the runs at `places` or over all."""
        found: dict[str, Estimate] = {}
        for rubric in self.rubrics:
            for key, estimate in self._of_rubric(rubric, places):
                if key in found:
                    raise InputError(
                        f"Two figures would have the name {quoted(key)}. Rename the rubric or the class that "
                        "is named like another's figure."
                    )
                found[key] = estimate
        measured = self.measured.estimates(places)
        measured |= self._contradicted(measured, places)
        # A question with no judge still has its figure as `.corrected`.
        for key in sorted(measured.keys() & {each.name for each in self.results.assessments}):
            del measured[key]
            if places is None:
                log.warning("The rubric %s has the name of a built-in metric, which is left out.", key)
        return found | measured

    def _of_rubric(self, rubric: Assessment, places: Sequence[int] | None) -> Iterator[tuple[str, Estimate]]:
        """With no judge, the labels' figures also go by the names without `.corrected`."""
        runs = self.runs if places is None else [self.runs[at] for at in places]
        correction, within = self.correction(rubric.name), None if places is None else self.flags(places)
        corrected = correction.estimates(within) if correction else {}
        if self.is_unjudged(rubric):
            yield from ((str(key_of(key, rubric).raw), each) for key, each in corrected.items())
        else:
            yield from metrics_of(runs, rubric, rubric.leading).items()
        yield from corrected.items()
        yield from self.ratings(rubric, runs).items()

    def ratings(self, rubric: Assessment, runs: Sequence[Run] | None = None) -> dict[str, Estimate]:
        """Rate the systems of a pairwise rubric. With no judge, that needs a sample of labelled pairs."""
        correction = self.correction(rubric.name)
        is_unfounded = self.is_unjudged(rubric) and not (correction and correction.basis == "labels")
        if rubric.scale.kind != "pairwise" or is_unfounded:
            return {}
        runs = self.runs if runs is None else runs
        return ratings(rubric.name, runs, [rubric.leading.judgements[run.id] for run in runs])

    def _contradicted(
        self, by_judge: dict[str, Estimate], places: Sequence[int] | None = None
    ) -> dict[str, Estimate]:
        """People's figure for each combined rate that labels contradict, over all the runs or at `places`."""
        runs = self.flags(range(len(self.runs)) if places is None else places)
        found: dict[str, Estimate] = {}
        for key, labelled in self._combined_by_people.items():
            if key in by_judge:
                is_known = places is not None and key in self.overruled_rates
                own = in_place_of(by_judge[key], labelled, runs, is_contradicted=is_known)
                found |= {key: own} if own else {}
        return found

    @cached_property
    def overruled_rates(self) -> dict[str, Estimate]:
        """The judge's own figure for each combined rate that labels contradict over all the runs."""
        by_judge = self.measured.estimates() if self._combined_by_people else {}
        return {key: by_judge[key] for key in self._contradicted(by_judge)}

    @cached_property
    def _combined_by_people(self) -> dict[str, list[LabelledMetric]]:
        keys = (key for key in self.measured.columns if MetricKey.parse(key).name in self.measured.combined)
        found = {key: list(self.by_people(key).values()) for key in keys if self.results.assessments}
        return {key: each for key, each in found.items() if each}

    def origin(self, key: str) -> Origin | None:
        """The rubric or check that the key names, whether or not it has that part or level."""
        parsed = self.parse(key)
        rubric = next((each for each in self.rubrics if each.name == parsed.name), None)
        check = next((each for each in self.measured.metrics if each.name == parsed.declared), None)
        if rubric and check and self.is_unjudged(rubric):
            # As in `estimates`, the check keeps its figures, and the labels' are `.corrected`.
            return check if key in check.summary(self.measured.observations, check.name) else rubric
        return rubric or check

    def rubrics_behind(self, key: str, origin: Origin) -> list[str]:
        """The rubrics whose verdicts an estimate is made from."""
        if isinstance(origin, Assessment):
            return [origin.name]
        parsed = MetricKey.parse(key)
        if (about := self.measured.combined.get(parsed.name)) is None:
            return []
        only = about.sources.get(parsed.part)
        return [each for each in about.rubrics if only in (None, each)]

    def labels_behind(self, key: str, origin: Origin) -> list[str]:
        """The rubrics whose labels by people bear on an estimate. `pass_rate` heeds unjudged ones too."""
        names = self.rubrics_behind(key, origin)
        if key == "pass_rate" and not self.measured.observations.rules.pass_if:
            names = [*names, *(each.name for each in self.unjudged if each.scale.pass_at is not None)]
        return [name for name in dict.fromkeys(names) if self.evidence[name].people]

    @cached_property
    def overruled(self) -> "Scored":
        """These results with people's labels in the place of the verdicts, wherever a run has one."""
        people = {name: each.people for name, each in self.evidence.items() if each.people}
        own = [
            people[each.name].overruling if each.name in people else each for each in self.results.assessments
        ]
        results = replace(self.results, assessments=own)
        return replace(self, results=results, measured=self.measured.with_verdicts([*own, *self.unjudged]))

    def by_people(self, key: str) -> dict[str, LabelledMetric]:
        """A metric as people's labels give it, for each labelled rubric behind it."""
        origin = self.origin(key)
        found = {
            name: self._by_people(key, origin, people)
            for name in (self.labels_behind(key, origin) if origin else ())
            if origin and (people := self.evidence[name].people)
        }
        return {name: each for name, each in found.items() if each}

    def _by_people(self, key: str, origin: Origin, people: HumanLabels) -> LabelledMetric | None:
        if isinstance(origin, Assessment):
            parsed, correction = self.parse(key), self.evidence[origin.name].correction
            found = people.on(parsed.raw)
            target = correction.targets.get(str(parsed.corrected)) if correction else None
            if found is None or target is None:
                return found
            # The very figure that `.corrected` gives.
            labels = np.where(np.isnan(target.runs.labels), found.items.labels, target.runs.labels)
            return replace(found, items=replace(target.runs, labels=labels))
        at_ends = self._at_either_end[people.judged.name]
        by_judge = self.measured.observations.columns.get(key)
        unknown = Column(np.full(len(self.runs), np.nan), np.zeros(len(self.runs), np.int64))
        own, *ends = (
            each.observations.columns.get(key, unknown) for each in (self.overruled.measured, *at_ends)
        )
        return people.within(own, by_judge, ends) if by_judge else None

    @cached_property
    def _at_either_end(self) -> dict[str, list[Measured]]:
        """For each labelled rubric, the readings as if every run had its lowest verdict, and its highest."""
        others = self.overruled.rubrics
        return {
            name: [
                self.measured.with_verdicts([end if each.name == name else each for each in others])
                for end in evidence.people.at_either_end()
            ]
            for name, evidence in self.evidence.items()
            if evidence.people
        }

    def labelled(self, assessment: Assessment) -> Ratings | None:
        """The settled labels of whole runs, or else of units. `None` if there are none, or any is invalid."""
        labels = self.evidence[assessment.name].labels
        labels = [each for each in labels if each.unit is None] or labels
        try:
            return build_ratings(labels, self.runs, assessment.scale) if labels else None
        except InputError:
            return None
