"""The report's JSON Schema. `judge validate --schema` renews the published copy beside this file."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
NUMBER: Schema = {"type": "number"}
COUNT: Schema = {"type": "integer", "minimum": 0}
DATE: Schema = {"type": "string", "format": "date", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}


def one_of(*values: str) -> Schema:
    return {"enum": list(values)}


def or_null(schema: Schema) -> Schema:
    if "enum" in schema:
        return schema | {"enum": [*schema["enum"], None]}
    return schema | {"type": [schema["type"], "null"]}


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def record(optional: tuple[str, ...] = (), **properties: Schema) -> Schema:
    """Other keys are allowed, so that a later version can say more."""
    required = [key for key in properties if key not in optional]
    return {"type": "object", "required": required, "properties": properties}


def closed(schema: Schema) -> Schema:
    """A misspelt key would hide what is under it, so the user's own keys start with `x-`."""
    return schema | {"additionalProperties": False, "patternProperties": {"^x-": {}}}


def about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


_STATUS = one_of("pass", "fail", "inconclusive")
_ESTIMATE: Schema = {"$ref": "#/$defs/estimate"}
_PROVENANCE: Schema = {"$ref": "#/$defs/provenance"}
_TEXTS, _COUNTS, _UNIT = list_of(TEXT), map_of(COUNT), or_null(TEXT)

_CHECK = record(
    ("occurrences", "chances"),
    kind=one_of("level", "change", "never"),
    status=_STATUS,
    estimate=_ESTIMATE,
    decided_on=about(
        "The interval, widened for the unscored runs.",
        or_null(list_of(NUMBER)) | {"minItems": 2, "maxItems": 2},
    ),
    occurrences=COUNT,
    chances=COUNT,
)
_FINDING = {
    "status": _STATUS,
    "estimate": _ESTIMATE,
    "reason": TEXT,
    "counts": record(runs=COUNT, scored=COUNT, unscored=COUNT, tasks=COUNT),
    "checks": list_of({"$ref": "#/$defs/check"}),
    "obstacles": list_of(record(kind=TEXT, reason=TEXT)),
}
_GATE = record(
    (),
    id=TEXT,
    name=TEXT,
    metric=TEXT,
    hard=FLAG,
    rule=TEXT,
    unit=_UNIT,
    better=or_null(one_of("higher", "lower")),
    **_FINDING,
    notes=_TEXTS,
    suites=_COUNTS,
    slices=list_of(record((), value=TEXT, **_FINDING)),
    policy=record(
        (),
        hard=FLAG,
        **dict.fromkeys(("min", "max", "max_drop", "max_rise"), or_null(NUMBER)),
        **dict.fromkeys(("owner", "rationale", "population", "compared_with"), or_null(TEXT)),
        expires=or_null(DATE),
    ),
)
_POPULATION = record(
    name=TEXT,
    credit=or_null(TEXT),
    constructed=FLAG,
    runs=COUNT,
    tasks=COUNT,
    suites=list_of(record(suite=TEXT, runs=COUNT, tasks=COUNT, traffic=NUMBER)),
)
_RATE = record(
    ("from_labels",),
    metric=TEXT,
    by_suite=map_of(_ESTIMATE),
    production=about("Weighted by the policy's traffic: by default, everyday runs alone.", _ESTIMATE),
    from_labels=about("The suites whose rate is from people's labels, and not from the judge.", _TEXTS),
    caveat=or_null(TEXT),
)
_JUDGE = record(
    rubric=TEXT,
    judge=TEXT,
    fingerprint=TEXT,
    scale=TEXT,
    counts=record(items=COUNT, scored=COUNT, unscored=COUNT),
    calibration=record(
        status=one_of("none", "stale", "trusted", "untrusted", "inconclusive", "revoked", "out-of-range"),
        date=or_null(TEXT),
        data=or_null(TEXT),
        labelled_by=about("How many labels are human, from a model, or constructed.", _COUNTS),
        agreement=map_of(_ESTIMATE),
        remarks=_TEXTS,
    ),
    correction=or_null(record(estimator=TEXT, labelled_by=_COUNTS, assumptions=_TEXTS)),
)
_SLICE = {"metric": TEXT, "where": TEXT, "runs": COUNT, "estimate": _ESTIMATE}
_SLICES = record(
    confirmatory=about(
        "Named in the policy.",
        list_of(record((), gate=TEXT, **_SLICE, unit=_UNIT, is_change=FLAG, status=_STATUS)),
    ),
    exploratory=about(
        "Found by search. They are leads to confirm on new runs, and decide nothing.",
        record(
            searched=COUNT,
            too_small=COUNT,
            columns=_TEXTS,
            correction=TEXT,
            found=list_of(record((), **_SLICE, others=_ESTIMATE, p_value=NUMBER, adjusted_p_value=NUMBER)),
        ),
    ),
)
_DEFINITION = record(
    (), **dict.fromkeys(("name", "construct", "rule", "denominator", "evaluator", "caveat"), TEXT)
)
_EVIDENCE = record(
    status=about("That of the worst hard gate.", _STATUS),
    policy=record(name=or_null(TEXT), hash=TEXT),
    population=_POPULATION,
    gate_counts=record(hard=_COUNTS, soft=_COUNTS),
    gates=list_of(_GATE) | {"minItems": 1},
    none_failed=list_of(record(gate=TEXT, chances=COUNT, upper_bound=NUMBER, statement=TEXT)),
    rates=list_of(_RATE),
    slices=_SLICES,
    gaps=about("What these runs and instruments leave out.", _TEXTS),
    judges=list_of(_JUDGE),
    metrics=list_of(record(name=TEXT, unit=TEXT, definition=TEXT, unscored=COUNT, estimate=_ESTIMATE)),
    definitions=list_of(_DEFINITION),
    check_options=about("The options of `judge score` that the checks ran under.", record(forbid=_TEXTS)),
    provenance=_PROVENANCE,
    baseline=about("The baseline's provenance.", {"if": {"type": "null"}, "else": _PROVENANCE}),
)
_OF_LABELS = ("raters", "items", "disputed", "adjudicated", "left_open")
_DEFS = {
    "estimate": about(
        "A value with its interval (95% unless a gate's notes say otherwise), or the reason for having none.",
        record(
            ("low", "high", "n", "method", "reason"),
            value=or_null(NUMBER),
            low=or_null(NUMBER),
            high=or_null(NUMBER),
            n=COUNT,
            method=TEXT,
            reason=or_null(TEXT),
        )
        | {
            "if": {"properties": {"value": {"type": "null"}}},
            "then": {"required": ["reason"]},
            "else": {"required": ["low", "high", "n", "method"]},
        },
    ),
    "check": _CHECK,
    "provenance": record(
        version=TEXT,
        data=record(name=TEXT, version=TEXT, hash=TEXT),
        system=about("For each part of the system, the runs by its version.", map_of(_COUNTS)),
        judges=list_of(record(rubric=TEXT, name=TEXT, fingerprint=TEXT)),
        labels=map_of(
            record(
                _OF_LABELS,
                sources=_COUNTS,
                settled_by=one_of("majority", "median"),
                **dict.fromkeys(_OF_LABELS, COUNT),
            )
        ),
        attempts=record(tasks=COUNT, fewest=COUNT, most=COUNT),
        missing=record(skipped_rows=COUNT, tasks_short_of_trials=COUNT, unscored=_COUNTS, stopped_early=FLAG),
        seeds=record(
            samples=list_of(record(seed={"type": "integer"}, from_runs=COUNT)),
            draws=list_of(record(rubric=TEXT, id=TEXT, seed={"type": "integer"})),
        ),
    ),
}

CHOICES = ("prototype", "pilot", "launch", "change", "expansion", "continued-use", "rollback", "retirement")
RELEASES = ("release", "conditional-release")
OUTCOMES = (*RELEASES, "no-release", "more-evidence", "roll-back", "retire")


def _entries(description: str, optional: tuple[str, ...] = (), **fields: Schema) -> Schema:
    name = about("Any name that no other entry has, such as F1.", TEXT)
    entry = record(("notes", *optional), id=name, summary=TEXT, **fields, notes=or_null(TEXT))
    return about(description, list_of(closed(entry)))


_FINDING_ID = about("The id of the finding that it follows from.", or_null(TEXT))
_SINGLE = {
    "informs": about("Which choice this informs.", or_null(one_of(*CHOICES))),
    "outcome": about(
        "What was decided. While it is null, the report is a draft.", or_null(one_of(*OUTCOMES))
    ),
    "rationale": about("Why.", or_null(TEXT)),
    "stands_for": about("Whom and what the runs stand for, and whom they don't.", or_null(TEXT)),
    "risk_level": about(
        "How much harm the system could do, however well it scored.",
        or_null(one_of("low", "medium", "high", "critical")),
    ),
}
LISTS = {
    "findings": _entries(
        "What the evidence shows. A release needs every critical one resolved.",
        ("gate",),
        severity=one_of("critical", "major", "minor", "note"),
        status=about("An accepted one needs a residual risk.", one_of("open", "resolved", "accepted")),
        gate=about("The id of the gate that shows it, such as gate-1.", or_null(TEXT)),
    ),
    "blockers": _entries(
        "What stops a release while it is open.",
        ("finding",),
        status=one_of("open", "resolved"),
        finding=_FINDING_ID,
    ),
    "actions": _entries(
        "What must be done afterwards. In a release, each has an owner and a date.",
        ("owner", "due", "finding"),
        owner=or_null(TEXT),
        due=or_null(DATE),
        finding=_FINDING_ID,
    ),
    "conditions": _entries(
        "What limits the decision. A conditional release has some, and a release none.",
        ("finding",),
        finding=_FINDING_ID,
    ),
    "residual_risks": _entries(
        "What risk remains. In a release, someone has accepted each.",
        ("accepted_by", "accepted_on", "finding"),
        accepted_by=or_null(TEXT),
        accepted_on=or_null(DATE),
        finding=_FINDING_ID,
    ),
    "sign_off": about(
        "Who signs the decision. A sign-off lapses when the decision or the evidence changes.",
        list_of(
            closed(
                record(
                    # A sign-off without its decision digest is well formed, and stale.
                    ("role", "decision_digest"),
                    name=TEXT,
                    role=or_null(TEXT),
                    date=DATE,
                    evidence_digest=about("A copy of the report's evidence_digest, as you read it.", TEXT),
                    decision_digest=about(
                        "What `judge validate` prints, once the decision is written.", TEXT
                    ),
                )
            )
        ),
    ),
}
DECISION = about(
    "People write this. The tool never changes it.",
    closed(record(("notes", *LISTS), **_SINGLE, **LISTS, notes=or_null(TEXT))),
)


def empty_decision() -> dict[str, Any]:
    return {**dict.fromkeys(_SINGLE), **{name: [] for name in LISTS}}


def guide() -> dict[str, str]:
    """The schema in a line for each field, for an editor that doesn't read schemas."""
    lines = {name: f"{each['description']} {_form(each).capitalize()}." for name, each in _SINGLE.items()}
    for name, each in LISTS.items():
        entry = each["items"]
        keys = (
            f"{key}{'?' * (key not in (*entry['required'], 'decision_digest'))}"
            + f" ({_form(own)})" * (_form(own) != "text")
            for key, own in entry["properties"].items()
        )
        lines[name] = f"{each['description']} A list of objects with: {', '.join(keys)}."
    how = "Fill in `decision` above. `judge validate --page` on this file then gives the sign-off to add."
    return {"how": how, **lines}


def _form(schema: Schema) -> str:
    if "enum" in schema:
        return f"one of {' | '.join(filter(None, schema['enum']))}"
    return "YYYY-MM-DD" if schema.get("format") == "date" else "text"


SCHEMA: Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "judge-workbench evaluation report",
    **closed(
        record(
            ("$schema", "guide"),
            **{"$schema": TEXT},
            format={"const": 1},
            generated=about("The day, in UTC, since which the evidence has been as it is.", DATE),
            evidence_digest=about("A hash of the evidence. A sign-off repeats it.", TEXT),
            decision=DECISION,
            guide=map_of(TEXT),
            evidence=about("The tool writes this. Don't edit it.", _EVIDENCE),
        )
    ),
    "$defs": _DEFS,
}
