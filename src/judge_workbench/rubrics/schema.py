"""The keys of a rubric file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from judge_workbench.documents import KeyProblem, YamlDocument, YamlSection
from judge_workbench.errors import InputError, check_format
from judge_workbench.rubrics.trust import Trust

FORMAT = 1
# Fingerprints name the limit only where it differs from this, so it must never change.
DEFAULT_TRANSCRIPT_LIMIT = 100_000
_LEAST_TRANSCRIPT_LIMIT = 1_000

Level = Literal["run", "step"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class ScaleSection(YamlSection):
    type: Annotated[Literal["binary", "nominal", "ordinal", "interval", "pairwise"], _ANY_CASE]
    levels: dict[Text, Text] = {}
    min: float | None = None
    max: float | None = None


class StepsSection(YamlSection):
    type: Annotated[Literal["binary", "ordinal"], _ANY_CASE] = "ordinal"
    levels: dict[Text, Text]
    pass_at: Text | None = None


class ExampleSection(YamlSection):
    run: dict[str, Any]
    reason: Text | None = None
    verdict: Text
    steps: dict[int, Text] = {}


class ThresholdSection(YamlSection):
    grade: Text | None = None
    probability: float | None = Field(None, gt=0, le=1)


class TunedSection(YamlSection):
    from_version: Text
    judge: Text
    data: Text
    changes: list[Text]
    tested: list[Text]
    dev_tasks: Text
    example_tasks: str = ""


class RubricFile(YamlSection):
    format: Literal["1"] = "1"
    name: Text | None = None
    version: Text
    construct_: Text = Field(alias="construct")
    instructions: str = ""
    fields: list[Text] = Field(min_length=1)
    optional_fields: list[Text] = []
    scale: ScaleSection
    lower_is_better: bool = False
    pass_at: Text | None = None
    unit: Literal["run", "claim", "passage"] = "run"
    combine: Literal["worst", "best"] | None = None
    steps: StepsSection | None = None
    calibration_level: Level = "run"
    transcript_limit: int = Field(DEFAULT_TRANSCRIPT_LIMIT, ge=_LEAST_TRANSCRIPT_LIMIT)
    examples: list[ExampleSection] = []
    question: Text | None = None
    sentence_by_sentence: bool = False
    trust: Trust = Trust()
    thresholds: dict[Text, ThresholdSection] = {}
    tuned: list[TunedSection] = []


def check_keys(document: YamlDocument) -> RubricFile:
    if not isinstance(document.data, dict):
        raise InputError(
            f"{document.name}: this is not a rubric, which is a YAML file of keys and values. "
            "`judge rubrics faithfulness --out my.yaml` writes one to start from."
        )
    check_format(document.name, "rubric", document.data.get("format"), FORMAT)
    return document.validate(RubricFile, "rubric", _explain)


def _explain(problem: KeyProblem) -> str | None:
    if (problem.key, problem.given) == ("unit", "step"):
        return f"{problem.place}: steps have a scale of their own. Replace `unit` with a `steps` section."
    return None
