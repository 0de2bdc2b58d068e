"""What a judge is asked, and what calibration must show of it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from judge_workbench.records import Run, Scale, Value, digest
from judge_workbench.rubrics.trust import Trust
from judge_workbench.rubrics.tuned import Threshold, Tuning

# Fingerprints name the limit only where it differs from this, so it must never change.
DEFAULT_TRANSCRIPT_LIMIT = 100_000

Level = Literal["run", "step"]


@dataclass(frozen=True, slots=True)
class Example:
    run: dict[str, Any]
    reason: str | None
    verdict: Value
    steps: dict[int, Value] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StepScale:
    """How each of an agent's steps is graded. A step under the pass mark is wrong."""

    scale: Scale
    descriptions: dict[Value, str]


@dataclass(frozen=True, slots=True)
class Rubric:
    name: str
    version: str
    construct: str
    instructions: str
    fields: tuple[str, ...]
    optional_fields: tuple[str, ...]
    scale: Scale
    descriptions: dict[Value, str]
    unit: Literal["run", "claim", "passage"]
    combine: Literal["worst", "best"]
    examples: tuple[Example, ...]
    question: str | None
    sentence_by_sentence: bool
    trust: Trust
    source: str
    """The YAML that it was read from, which a results folder keeps."""
    steps: StepScale | None = None
    calibration_level: Level = "run"
    """What the trust verdict rests on, where both runs and steps have labels."""
    transcript_limit: int = DEFAULT_TRANSCRIPT_LIMIT
    read_as: dict[str, str] = field(default_factory=dict)
    """For a column of its own that the runs have as a field, that field: `input` for `question`."""
    thresholds: dict[str, Threshold] = field(default_factory=dict)
    """By judge. Each is part of its judge's fingerprint, and not of the rubric's."""
    tuned: tuple[Tuning, ...] = ()

    @property
    def fingerprint(self) -> str:
        """A hash of all that can change what a model says: not the name, version, marks or requirements."""
        return digest(
            {
                "construct": self.construct,
                "instructions": self.instructions,
                "fields": [self.fields, self.optional_fields],
                "scale": [self.scale.kind, self.scale.levels, list(self.descriptions.items())],
                "unit": [self.unit, self.combine],
                "examples": [
                    {name: value for name, value in asdict(example).items() if name != "steps" or value}
                    for example in self.examples
                ],
                "question": [self.question, self.sentence_by_sentence],
                **self._about_transcripts(),
            },
            16,
        )

    def _about_transcripts(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.steps:
            # The prompt says which grades are wrong, so this pass mark can change a verdict.
            found["steps"] = [self.steps.scale.to_dict(), list(self.steps.descriptions.items())]
        if self.transcript_limit != DEFAULT_TRANSCRIPT_LIMIT:
            found["transcript_limit"] = self.transcript_limit
        return found

    def material(self, run: Run) -> dict[str, Any]:
        """The fields of `run`, or the user's own columns, that the judge sees."""
        found = {
            name: run.get(self.read_as.get(name, name)) for name in (*self.fields, *self.optional_fields)
        }
        return {name: value for name, value in found.items() if value is not None}
