"""The evidence rule: under one rubric, whose figure counts, and whether the judge may be relied on here.

People's labels of these runs come first. A judge's own figure counts only under a current, trusted
calibration on people's labels, of runs not far from these, that the labels of these runs don't revoke.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from judge_workbench.calibration.population import far_from
from judge_workbench.calibration.standing import Calibrated
from judge_workbench.labelling.sampling import Sampling
from judge_workbench.records import Assessment, JudgeInfo, Judgement, Label, Run, Scale, Status, Verdicts
from judge_workbench.scoring.corrected import Carried, Correction, Refused
from judge_workbench.scoring.estimators import correction
from judge_workbench.scoring.people import People
from judge_workbench.scoring.revocation import Drift, drift

Trust = Literal["none", "stale", "untrusted", "inconclusive", "revoked", "out-of-range", "trusted"]

_LABEL_SOME = "Label some of these runs with `judge label`, and calibrate on them"
_LABELS = "the labels"
_BY_LABEL = "the labelled runs were picked by their labels: label a random sample, or every run"
_NOT_A_SAMPLE = (
    "nothing says how the labelled runs were chosen: if they are a simple random sample, add --sampling "
    "random; or else label every run"
)
_OBJECTIONS = {
    "none": "has no calibration. Run `judge label` and `judge calibrate`, or score with --calibration",
    "stale": "has a stale calibration, as this changed: {changed}. Calibrate it again",
    "untrusted": "is untrusted. Improve the judge and calibrate it again",
    "inconclusive": "has an inconclusive calibration. Label more runs and calibrate it again",
    "revoked": "has its calibration revoked, as {drift}. Calibrate it on these runs",
    "out-of-range": "was calibrated on runs far from these: {far}. " + _LABEL_SOME,
}


@dataclass(frozen=True)
class Evidence:
    """What people have said under one rubric, and what that shows of its leading judge on these runs."""

    recorded: dict[str, Any]
    """The calibration's own verdict and what it was about, before these runs are held against it."""
    calibrated: Calibrated | None
    """That calibration, if it is current."""
    labels: list[Label]
    correction: Correction | None
    people: People | None = None
    drift: Drift | None = None
    far: Sequence[str] = ()

    @classmethod
    def weigh(
        cls,
        runs: Sequence[Run],
        standing: tuple[dict[str, Any], Calibrated | None],
        labels: list[Label],
        correction: Correction | None,
        people: People | None,
        *,
        fresh: bool = True,
    ) -> "Evidence":
        """The labels are `fresh` unless they are the very ones that the calibration was made on."""
        recorded, calibrated = standing
        moved = drift(people, calibrated) if people and calibrated and fresh else None
        far = far_from(calibrated[0]["population"], runs) if calibrated else []
        if moved and isinstance(correction, Carried) and correction.unless_asked:
            reason = f"the judge's error rates don't carry over, as {moved}: draw some with `judge label`"
            correction = Refused(correction.key, reason)
        return cls(recorded, calibrated, labels, correction, people, moved, far)

    def under(self, other: "Evidence", runs: Sequence[Run]) -> "Evidence":
        """As one side of a comparison: without a calibration of its own, the other side's speaks for it."""
        if self.calibrated or not other.calibrated:
            return self
        far = far_from(other.calibrated[0]["population"], runs)
        return replace(self, recorded=other.recorded, calibrated=other.calibrated, far=far)

    def on_part(self, runs: Sequence[Run]) -> "Evidence":
        """For a slice, which may be far from the calibration while the whole is not."""
        if self.far or not self.calibrated:
            return self
        return replace(self, far=far_from(self.calibrated[0]["population"], runs, is_part=True))

    @property
    def trust(self) -> Trust:
        verdict: Trust = self.recorded["calibration"]
        if self.drift and verdict != "untrusted":
            return "revoked"
        return "out-of-range" if self.far and verdict == "trusted" else verdict

    @property
    def objection(self) -> str | None:
        """Why the judge's own figure can't be relied on, with the cure. It follows "The judge ..."."""
        if self.calibrated and (others := not_human(self.calibrated[0]["humans"]["sources"])):
            return f"was calibrated on {others} labels, not on people's. Calibrate it on human labels"
        if self.trust == "trusted":
            return None
        changed = "; ".join(self.recorded.get("calibrated", {}).get("changed", ()))
        return _OBJECTIONS[self.trust].format(changed=changed, drift=self.drift, far="; ".join(self.far))

    @property
    def standing(self) -> dict[str, Any]:
        """As results give it."""
        more: dict[str, Any] = {"far": list(self.far)} if self.far else {}
        if self.drift:
            more["revoked"] = vars(self.drift) | {"reason": str(self.drift)}
        about = {"calibrated": self.recorded["calibrated"] | more} if more else {}
        return self.recorded | {"calibration": self.trust} | about


def without_judge(
    name: str, scale: Scale, runs: Sequence[Run], labels: list[Label], sampling: Sampling
) -> tuple[Assessment, Evidence]:
    """A question that only labels answer. People's stand as its verdicts, and no run has another."""
    nobody = Verdicts(
        JudgeInfo(_LABELS, "recorded", ""), {run.id: Judgement(Status.NOT_APPLICABLE) for run in runs}
    )
    blank = Assessment(name, scale, [nobody], _LABELS)
    people = People.of(runs, blank, labels, sampling)
    # Labels that were picked by what they say give a judge's error rates, and no rate of their own.
    is_by_label = sampling.kind == "by-label"
    found = correction(
        blank, runs, labels, replace(sampling, kind="unknown") if is_by_label else sampling, None
    )
    if isinstance(found, Refused) and sampling.kind in ("unknown", "by-label"):
        found = replace(found, reason=_BY_LABEL if is_by_label else _NOT_A_SAMPLE)
    return people.overruling if people else blank, Evidence(
        {"calibration": "none"}, None, labels, found, people
    )


def drift_between(first: Evidence, second: Evidence) -> tuple[int, Drift] | None:
    """A raw difference needs a judge that errs alike on both sides. This is a side on which it doesn't."""
    for side, (own, other) in enumerate(((first, second), (second, first))):
        moved = own.drift
        # Where both sides have labels and calibrations, those labels speak of the difference themselves.
        is_only_check = not (other.people and own.calibrated)
        if own.people and other.calibrated not in (None, own.calibrated) and is_only_check:
            moved = moved or drift(own.people, other.calibrated)
        if moved:
            return side, moved
    return None


def not_human(sources: dict[str, int]) -> str:
    """Whose labels these are, unless they are all people's."""
    others = [name for name, count in sources.items() if count and name != "human"]
    return " and ".join(others) or ("" if sources.get("human") else "no")
