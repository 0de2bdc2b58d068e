"""Slices that the policy names are confirmatory. Those that a search finds are only leads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from judge_workbench.decision import suites
from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.evidence import Support
from judge_workbench.decision.gates.findings import is_change
from judge_workbench.decision.gates.level import Measure
from judge_workbench.decision.gates.scope import Population
from judge_workbench.decision.gates.subject import Subject
from judge_workbench.decision.policy import Policy
from judge_workbench.records import Run
from judge_workbench.records.run import field_key
from judge_workbench.records.transcript import as_text
from judge_workbench.stats.arrays import Flags, Ints
from judge_workbench.stats.significance import holm
from judge_workbench.stats.subgroups import p_higher

MOST_VALUES = 12
MOST_COLUMNS = 30
FEWEST_TASKS = 5
_LEVEL = 0.05
# A longer value is no category.
_LONGEST_VALUE = 40

Columns = dict[str, tuple[list[str], Ints]]
"""By column: its values, and each run's place among them."""


def confirmatory(gates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    found = []
    for gate in gates:
        fixed, each = gate["policy"]["slice"], gate["policy"]["each"]
        named = [(fixed | {each: own["value"]}, own) for own in gate["slices"]] or [(fixed, gate)] * bool(
            fixed
        )
        found += [
            {
                "gate": gate["id"],
                "metric": gate["metric"],
                "where": wording.where(columns),
                "runs": own["counts"]["runs"],
                "estimate": own["estimate"],
                "unit": gate["unit"],
                "is_change": is_change(own),
                "status": own["status"],
            }
            for columns, own in named
        ]
    return found


def search(population: Population, policy: Policy, subjects: dict[str, Subject]) -> dict[str, Any]:
    """Each gated rate, on each value of each column with few values, against the gate's other runs."""
    columns, tried, too_small = few_valued_columns(population.scored.runs), [], 0
    for (metric, _), gate in {(each.metric, each.suite): each for each in policy.gates}.items():
        subject = subjects.get(metric)
        if not subject or subject.is_corrected or subject.unit != "share" or not subject.better:
            continue
        measure = Measure(subject, Support()).overruled
        subject, tally = measure.subject, measure.tally
        if tally.values is None:
            continue
        known = population.scored.flags(population.in_suites(gate)) & ~np.isnan(tally.values)
        bad = tally.values if subject.better == "lower" else 1 - tally.values
        clusters = population.scored.measured.readings.clusters
        named = {field_key(each.each) for each in policy.gates if each.metric == metric and each.each}
        for column, value, inside in _slices(columns, known, named):
            sides = (known & inside, known & ~inside)
            if min(len(np.unique(clusters[each])) for each in sides) < FEWEST_TASKS:
                too_small += 1
                continue
            where = wording.where({column: value}) + f", in {' and '.join(gate.suite)} runs" * bool(
                gate.suite
            )
            p_value = p_higher(bad[known], tally.sizes[known], clusters[known], inside[known])
            tried.append((p_value, subject, column, where, sides))
    adjusted = holm([each[0] for each in tried]) if tried else []
    found = [
        {
            "metric": subject.key,
            "where": where,
            "runs": int(sides[0].sum()),
            "estimate": subject.estimate(np.flatnonzero(sides[0]).tolist()),
            "others": subject.estimate(np.flatnonzero(sides[1]).tolist()),
            "p_value": p_value,
            "adjusted_p_value": corrected,
        }
        for (p_value, subject, _, where, sides), corrected in zip(tried, adjusted, strict=True)
        if corrected <= _LEVEL
    ]
    return {
        "searched": len(tried),
        "too_small": too_small,
        "columns": sorted({each[2] for each in tried}),
        "correction": "Holm at 5%, on one-sided Fisher tests that count each task once",
        "found": sorted(found, key=lambda each: each["p_value"]),
    }


def _slices(columns: Columns, known: Flags, named: set[str]) -> Iterator[tuple[str, str, Flags]]:
    for column, (values, codes) in columns.items():
        present = np.unique(codes[known]).tolist()
        if field_key(column) not in named and len(present) > 1:
            yield from ((column, values[code], codes == code) for code in present)


def few_valued_columns(runs: Sequence[Run]) -> Columns:
    """In one pass, as a large set's columns are on disk. Code 0 is for a run that has no value."""
    values: dict[str, dict[str, int]] = defaultdict(lambda: {"(none)": 0})
    codes: dict[str, dict[int, int]] = defaultdict(dict)
    dropped = {suites.COLUMN}
    for at, run in enumerate(runs):
        versions = {f"versions.{part}": each for part, each in (run.versions or {}).items()}
        for name, value in {"system": run.system, **versions, **run.metadata}.items():
            if value is None or (key := field_key(name)) in dropped:
                continue
            text = as_text(value).strip()
            codes[key][at] = values[key].setdefault(text.casefold(), len(values[key]))
            if len(values[key]) > MOST_VALUES + 1 or not _is_name(value, text):
                dropped.add(key)
                del codes[key]
    return {
        key: (list(values[key]), np.array([codes[key].get(at, 0) for at in range(len(runs))]))
        for key in sorted(codes)[:MOST_COLUMNS]
    }


def _is_name(value: object, text: str) -> bool:
    return not isinstance(value, dict | list) and len(text) <= _LONGEST_VALUE and "\n" not in text
