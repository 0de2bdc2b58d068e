"""A metric against the baseline's, as a paired difference over the tasks that both have."""

from collections.abc import Sequence
from dataclasses import replace

from judge_workbench.decision.gates import limits, wording
from judge_workbench.decision.gates.bounds import Bounds, Part, absent_tasks, change_bounds
from judge_workbench.decision.gates.evidence import tail_at
from judge_workbench.decision.gates.findings import Check, Counts, Finding, Obstacle
from judge_workbench.decision.gates.level import Measure
from judge_workbench.decision.policy import Gate
from judge_workbench.records import Estimate
from judge_workbench.scoring.comparison import Pairing, Places, differences, pairing


def looks_at(before: Measure, after: Measure) -> int:
    """A further draw on either side is a further look."""
    return before.support.looks + after.support.looks - 1


def compare(gate: Gate, before: Measure, after: Measure, places: Places, finding: Finding) -> None:
    """Add the check, and what stands in its way, to `finding`."""
    subject, sides = after.subject, (before.subject.scored, after.subject.scored)
    if not places[0]:
        finding.obstacles.append(Obstacle("baseline", "The baseline has no such runs to compare with."))
        return
    pairs, looks = pairing(*sides, places), looks_at(before, after)
    estimate = differences(*sides, places=places, metrics=[subject.key], tail=tail_at(looks))[subject.key]
    shared = set(pairs.places[0].tolist())
    dropped = [at for at in places[0] if at not in shared and before.tally.applies[at]]
    earlier, later = before.counts(pairs.places[0].tolist()), after.counts(pairs.places[1].tolist())
    # Or a candidate could pass by leaving out its hard tasks.
    lacking = replace(later, unscored=later.unscored + after.lost(places[1], len(dropped)))
    if estimate.value is None:
        reason = str(estimate.reason).replace("first side", "baseline").replace("second side", "candidate")
        finding.checks.append(
            Check("change", "inconclusive", estimate, f"It can't be compared with the baseline: {reason}.")
        )
        return
    finding.obstacles += _obstacles(gate, pairs, earlier, later, lacking)
    bounds = Bounds.around(estimate)
    if earlier.unscored or lacking.unscored:
        if not (subject.is_corrected or after.tally.has_bounds):
            finding.obstacles.append(
                Obstacle("baseline", "Some runs are unscored or missing, and this metric has no worst case.")
            )
            bounds = (
                None if lacking.excess(gate.max_unscored) or earlier.excess(gate.max_unscored) else bounds
            )
        else:
            bounds = _with_gaps(before, after, pairs, dropped, estimate)
    finding.notes += _notes(pairs)
    baseline = before.subject.estimate(pairs.places[0].tolist())
    lead = (
        f"It changed by {wording.shown(estimate, subject.unit, change=True)} from the baseline's "
        f"{wording.figure(baseline.value, subject.unit) if baseline.value is not None else 'figure'}"
    )
    found = limits.check(
        limits.Limits.on_change(gate, subject), estimate, bounds, after.sample(later, looks), lead
    )
    details = found.details | {"baseline": baseline, "pairing": pairs.describe()}
    finding.checks.append(replace(found, details=details))
    least = gate.min_slice_tasks if gate.min_slice_tasks and (gate.slice or gate.each) else gate.min_tasks
    if least and (paired := min(earlier.tasks, later.tasks)) < least <= finding.counts.tasks:
        reason = f"The baseline shares {wording.counted(paired, 'task')}; the policy asks for {least:,}."
        finding.obstacles.append(Obstacle("sample", reason))


def _obstacles(gate: Gate, pairs: Pairing, earlier: Counts, later: Counts, lacking: Counts) -> list[Obstacle]:
    reasons = [earlier.excess(gate.max_unscored, "the baseline's ")]
    if pairs.only_first and lacking.excess(gate.max_unscored):
        reasons.append(
            f"These results lack {pairs.only_first:,} of the baseline's {pairs.shared + pairs.only_first:,} "
            "tasks, which may be the hard ones. Run those too."
        )
    else:
        reasons.append(later.excess(gate.max_unscored, "the paired ") if pairs.only_second else None)
    if pairs.only_second > pairs.shared:
        reasons.append(
            f"The baseline has only {pairs.shared:,} of these {pairs.shared + pairs.only_second:,} tasks. "
            "Run it on the others too."
        )
    return [Obstacle("baseline", each) for each in reasons if each]


def _notes(pairs: Pairing) -> list[str]:
    notes = []
    if pairs.only_first:
        notes.append("Tasks that only the baseline has count as unscored here.")
    if pairs.only_second:
        notes.append("Tasks that the baseline lacks are left out of the comparison.")
    return notes


def _with_gaps(
    before: Measure, after: Measure, pairs: Pairing, dropped: Sequence[int], estimate: Estimate
) -> Bounds | None:
    subject, skipped = after.subject, before.skipped + after.skipped
    if subject.is_corrected:
        absent, bounds = skipped + len(dropped), Bounds.around(estimate)
        if not (bounds and subject.ends and absent):
            return bounds
        reach = subject.ends[1] - subject.ends[0]
        return bounds.widened(absent / (absent + len(pairs.places[1])), (-reach, reach))
    names = [[f"shared {code}" for code in own.tolist()] for own in pairs.tasks]
    gone = [before.subject.scored.runs[at].cluster for at in dropped]
    gone += absent_tasks(subject, [f"row {at}" for at in range(skipped)])
    earlier = Part(before.subject, before.tally, [*pairs.places[0].tolist(), *dropped], names[0] + gone)
    return change_bounds(
        earlier, Part(subject, after.tally, pairs.places[1].tolist(), names[1] + gone), estimate
    )
