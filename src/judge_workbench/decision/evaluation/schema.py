"""The format of the evaluation report, as types, and the JSON Schema that is generated from them.

They say what a reader may rely on. The evidence holds more, and a later version may add to it, so its
objects are open. `make docs` renews the published schema beside this file.
"""

from functools import cache
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, NonNegativeInt
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from judge_workbench.calibration.status import CalibrationState
from judge_workbench.decision.evaluation.decision import OPTIONAL, Day, Form, ReleaseDecision, Written, about
from judge_workbench.decision.gates.result import CheckKind, GateCounts
from judge_workbench.records import Estimate
from judge_workbench.records.estimate import Decision
from judge_workbench.records.record import Omitted
from judge_workbench.records.scale import Direction
from judge_workbench.scoring.provenance import Provenance
from judge_workbench.store.edited import OpenRecord, Unchecked

Tally = dict[str, NonNegativeInt]


class ReportedCheck(OpenRecord):
    kind: CheckKind
    status: Decision
    estimate: Estimate
    decided_on: Annotated[list[float], Field(min_length=2, max_length=2)] | None = about(
        "The interval, widened for the unscored runs."
    )
    occurrences: Omitted[NonNegativeInt] = None
    chances: Omitted[NonNegativeInt] = None
    runs_over: Unchecked[int] = None


class ReportedObstacle(OpenRecord):
    kind: str
    reason: str


class _Decided(OpenRecord):
    status: Decision
    estimate: Estimate
    reason: str
    counts: GateCounts
    checks: list[ReportedCheck]
    obstacles: list[ReportedObstacle]

    @property
    def is_change(self) -> bool:
        """Whether the estimate is a difference from the baseline."""
        return next((each.kind for each in self.checks if each.estimate == self.estimate), None) == "change"


class ReportedSlice(_Decided):
    value: str


class ReportedLimits(OpenRecord):
    hard: bool
    min: float | None
    max: float | None
    max_drop: float | None
    max_rise: float | None
    owner: str | None
    rationale: str | None
    population: str | None
    compared_with: str | None
    expires: Day | None


class ReportedGate(_Decided):
    id: str
    name: str
    metric: str
    hard: bool
    rule: str
    unit: str | None
    better: Direction | None
    notes: list[str]
    suites: Tally
    slices: list[ReportedSlice]
    policy: ReportedLimits

    @property
    def is_hard(self) -> bool:
        """Unless both the gate and its policy say that it isn't."""
        return self.hard or self.policy.hard


class ReportedPolicy(OpenRecord):
    name: str | None
    hash: str
    traffic: Unchecked[dict[str, float]] = None


class ReportedGateCounts(OpenRecord):
    hard: Tally
    soft: Tally


class SuiteCoverage(OpenRecord):
    suite: str
    runs: NonNegativeInt
    tasks: NonNegativeInt
    traffic: float


class ReportedPopulation(OpenRecord):
    name: str
    credit: str | None
    constructed: bool
    skipped_rows: Unchecked[int] = None
    tasks_by: Unchecked[list[str]] = None
    runs: NonNegativeInt
    tasks: NonNegativeInt
    assumed_everyday: Unchecked[int] = None
    suites: list[SuiteCoverage]


class NoneFailed(OpenRecord):
    gate: str
    chances: NonNegativeInt
    upper_bound: float
    statement: str


class ReportedRate(OpenRecord):
    metric: str
    by_suite: dict[str, Estimate]
    production: Estimate = about("Weighted by the policy's traffic: by default, everyday runs alone.")
    from_labels: list[str] = Field(
        default=[], description="The suites whose rate is from people's labels, and not from the judge."
    )
    caveat: str | None


class _Slice(OpenRecord):
    metric: str
    where: str
    runs: NonNegativeInt
    estimate: Estimate


class ConfirmatorySlice(_Slice):
    gate: str
    unit: str | None
    is_change: bool
    status: Decision


class ExploratorySlice(_Slice):
    others: Estimate
    p_value: float
    adjusted_p_value: float


class SliceSearch(OpenRecord):
    searched: NonNegativeInt
    too_small: NonNegativeInt
    columns: list[str]
    correction: str
    found: list[ExploratorySlice]


class ReportedSlices(OpenRecord):
    confirmatory: list[ConfirmatorySlice] = about("Named in the policy.")
    exploratory: SliceSearch = about(
        "Found by search. They are leads to confirm on new runs, and decide nothing."
    )


class ReportedJudgeCounts(OpenRecord):
    items: NonNegativeInt
    scored: NonNegativeInt
    unscored: NonNegativeInt


class ReportedCalibration(OpenRecord):
    status: CalibrationState
    date: str | None
    data: str | None
    labelled_by: Tally = about("How many labels are human, from a model, or constructed.")
    agreement: dict[str, Estimate]
    remarks: list[str]


class ReportedCorrection(OpenRecord):
    estimator: str
    labelled_by: Tally
    assumptions: list[str]


class ReportedJudge(OpenRecord):
    rubric: str
    judge: str
    kind: Unchecked[str] = None
    fingerprint: str
    scale: str
    counts: ReportedJudgeCounts
    calibration: ReportedCalibration
    correction: ReportedCorrection | None


class ReportedMetric(OpenRecord):
    name: str
    unit: str
    definition: str
    unscored: NonNegativeInt
    estimate: Estimate


class ReportedDefinition(OpenRecord):
    name: str
    # pydantic's models have a method of that name.
    measures: str = Field(alias="construct")
    rule: str
    denominator: str
    evaluator: str
    caveat: str


class ReportedCheckOptions(OpenRecord):
    forbid: list[str]


class EvaluationEvidence(OpenRecord):
    status: Decision = about("That of the worst hard gate.")
    policy: ReportedPolicy
    population: ReportedPopulation
    gate_counts: ReportedGateCounts
    gates: list[ReportedGate] = Field(min_length=1)
    none_failed: list[NoneFailed]
    rates: list[ReportedRate]
    slices: ReportedSlices
    gaps: list[str] = about("What these runs and instruments leave out.")
    judges: list[ReportedJudge]
    metrics: list[ReportedMetric]
    definitions: list[ReportedDefinition]
    check_options: ReportedCheckOptions = about("The options of `judge score` that the checks ran under.")
    provenance: Provenance
    baseline: Provenance | None = about("The baseline's provenance.")


class EvaluationReport(Form):
    model_config = ConfigDict(title="judge-workbench evaluation report")

    schema_file: Written[str] = Field(OPTIONAL, alias="$schema")
    format: Written[Literal[1]]
    generated: Written[Day] = about("The day, in UTC, since which the evidence has been as it is.")
    evidence_digest: Written[str] = about("A hash of the evidence. A sign-off repeats it.")
    decision: ReleaseDecision = about("People write this. The tool never changes it.")
    guide: Written[dict[str, str]] = OPTIONAL
    evidence: Written[EvaluationEvidence] = about("The tool writes this. Don't edit it.")


@cache
def json_schema() -> JsonSchemaValue:
    schema = EvaluationReport.model_json_schema(schema_generator=_Generator)
    definitions = schema.pop("$defs")
    # The title comes first, as it marks the file as ours.
    head = {"$schema": _Generator.schema_dialect, "title": EvaluationReport.model_config["title"]}
    return head | schema | {"$defs": definitions}


class _Generator(GenerateJsonSchema):
    """Writes each constraint once and without `anyOf`, so that one mistake gives one plain objection."""

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return _without(super().literal_schema(schema), "type")

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        return _without(super().enum_schema(schema), "type")

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        if "$ref" in inner:
            return {"if": {"type": "null"}, "else": inner}
        return inner | (
            {"enum": [*inner["enum"], None]} if "enum" in inner else {"type": [inner["type"], "null"]}
        )

    def model_field_schema(self, schema: core_schema.ModelField) -> JsonSchemaValue:
        found = super().model_field_schema(schema)
        # An `Omitted` field is absent, and never null.
        return found | {"type": found["type"][0]} if schema.get("serialization_exclude_if") else found

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        found = _without(super().model_schema(schema), "title")
        if not issubclass(schema["cls"], Form):
            found.pop("additionalProperties", None)
        return {key: found[key] for key in ("description", "type", "required") if key in found} | found

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        """`Estimate` is the only one."""
        found = _without(super().dataclass_schema(schema), "title", "additionalProperties")
        found["properties"]["n"]["minimum"] = 0
        return found | {
            "description": (
                "A value with its interval (95% unless a gate's notes say otherwise), or the reason for "
                "having none."
            ),
            "if": {"properties": {"value": {"type": "null"}}},
            "then": {"required": ["reason"]},
            "else": {"required": ["low", "high", "n", "method"]},
        }


def _without(schema: JsonSchemaValue, *keys: str) -> JsonSchemaValue:
    return {key: each for key, each in schema.items() if key not in keys}


def empty_decision() -> dict[str, object]:
    return {name: [] if "items" in each else None for name, each in _decision_fields().items()}


def guide() -> dict[str, str]:
    """The decision's schema in a line for each field, for an editor that doesn't read schemas."""
    how = "Fill in `decision` above. `judge validate --page` on this file then gives the sign-off to add."
    return {"how": how} | {name: _in_a_line(each) for name, each in _decision_fields().items()}


def _decision_fields() -> dict[str, JsonSchemaValue]:
    return _without(json_schema()["$defs"][ReleaseDecision.__name__]["properties"], "notes")


def _in_a_line(schema: JsonSchemaValue) -> str:
    if "items" not in schema:
        return f"{schema['description']} {_form(schema).capitalize()}."
    entry = json_schema()["$defs"][schema["items"]["$ref"].rpartition("/")[2]]
    keys = (
        f"{key}{'?' * (key not in (*entry['required'], 'decision_digest'))}"
        + f" ({_form(own)})" * (_form(own) != "text")
        for key, own in entry["properties"].items()
    )
    return f"{schema['description']} A list of objects with: {', '.join(keys)}."


def _form(schema: JsonSchemaValue) -> str:
    if "enum" in schema:
        return f"one of {' | '.join(filter(None, schema['enum']))}"
    return "YYYY-MM-DD" if schema.get("format") == "date" else "text"
