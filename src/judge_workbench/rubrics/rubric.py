"""A rubric: what a judge is asked, and what calibration must show of it. How one is found and read."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import Any, Literal

from judge_workbench.documents import YamlDocument, as_written, file_text, read_yaml
from judge_workbench.errors import InputError, one_line, quoted, raise_problems
from judge_workbench.files import bundled
from judge_workbench.records import BINARY, PAIRWISE, Run, Scale, Value, digest
from judge_workbench.records.transcript import agent_steps
from judge_workbench.rubrics.schema import (
    DEFAULT_TRANSCRIPT_LIMIT,
    ExampleSection,
    Level,
    RubricFile,
    ScaleSection,
    StepsSection,
    ThresholdSection,
    Trust,
    TunedSection,
    check_keys,
)

EVERY_DEV_TASK = "all"

log = logging.getLogger("judge_workbench")


@dataclass(frozen=True, slots=True)
class Threshold:
    """The least that a judge must say for a run to pass: a grade, or else a probability of passing."""

    pass_at: Value
    """People's pass mark, for which it was fitted."""
    grade: Value | None = None
    probability: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"probability": self.probability} if self.grade is None else {"grade": self.grade}

    def __str__(self) -> str:
        what = f"a probability of {self.probability:g}" if self.grade is None else f"a grade of {self.grade}"
        return f"{what} or more"


@dataclass(frozen=True, slots=True)
class Tuning:
    """One run of `judge tune`. Tasks are held as their keys, which show none of their text."""

    judge: str
    tested: tuple[str, ...]
    """The fingerprints of the old judge and the new, which were both judged on test."""
    dev_tasks: frozenset[str]
    """Only `EVERY_DEV_TASK`, where there were too many to list."""
    example_tasks: frozenset[str]


@dataclass(frozen=True, slots=True)
class Example:
    """A judged run that the prompt shows."""

    run: dict[str, Any]
    reason: str | None
    verdict: Value
    steps: dict[int, Value] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StepScale:
    """How each of an agent's steps is graded. A step under the pass mark is wrong."""

    scale: Scale
    descriptions: dict[Value, str]


@dataclass(frozen=True, slots=True, repr=False)
class Rubric:
    """What a judge is asked about a run, on which scale, and what calibration must show of the judge.

    Make one with `Rubric.load` or `Rubric.from_dict`. Its attributes follow the keys of a rubric file.

    Examples:
        >>> rubric = jw.Rubric.from_dict(
        ...     {
        ...         "name": "politeness",
        ...         "version": 1,
        ...         "construct": "Whether the answer is polite.",
        ...         "fields": ["output"],
        ...         "scale": {"type": "ordinal", "levels": {1: "Rude.", 2: "Curt.", 3: "Polite."}},
        ...         "pass_at": 3,
        ...     }
        ... )
        >>> rubric.scale.levels, rubric.scale.pass_at
        ((1, 2, 3), 3)
        >>> jw.Rubric.load("faithfulness").fields
        ('contexts', 'output')
    """

    name: str
    """Names its metrics, its labels and its gates."""
    version: str
    """The author's own, for people to read. Evidence is bound to the `fingerprint`."""
    construct: str
    """The one thing that is judged, in a sentence."""
    instructions: str
    """How to judge it."""
    fields: tuple[str, ...]
    """The fields of a run, or the user's own columns, that the judge sees. Every run must have them."""
    optional_fields: tuple[str, ...]
    """Those that it sees where a run has them."""
    scale: Scale
    """The verdicts that can be given, with the pass mark and the direction."""
    descriptions: dict[Value, str]
    """What each level of the scale means."""
    unit: Literal["run", "claim", "passage"]
    """What gets a verdict: the whole run, each claim of its output, or each of its passages."""
    combine: Literal["worst", "best"]
    """Which claim's or passage's verdict becomes the run's."""
    examples: tuple[Example, ...]
    """Judged runs that the prompt shows."""
    question: str | None
    """The rubric as one yes/no question, for the local judge. Yes means pass."""
    sentence_by_sentence: bool
    """Whether the local judge checks each sentence of the output against the contexts."""
    trust: Trust
    """What calibration must show before a judge is trusted."""
    source: str
    """The rubric as YAML, which a results folder keeps. Saved to a file, it reads as this rubric."""
    steps: StepScale | None = None
    """How each of an agent's steps is graded, where they are."""
    calibration_level: Level = "run"
    """What the trust verdict rests on, where both runs and steps have labels."""
    transcript_limit: int = DEFAULT_TRANSCRIPT_LIMIT
    """The most characters of a transcript that the judge sees. A longer one is shortened."""
    read_as: dict[str, str] = field(default_factory=dict)
    """For a column of its own that the runs have as a field, that field: `input` for `question`."""
    thresholds: dict[str, Threshold] = field(default_factory=dict)
    """Judges' own pass thresholds. Each is part of its judge's fingerprint, and not of the rubric's."""
    tuned: tuple[Tuning, ...] = ()
    """Each run of `judge tune` that led to it."""

    @staticmethod
    def load(name_or_path: str | os.PathLike[str]) -> "Rubric":
        """Read a rubric's file.

        Args:
            name_or_path: A YAML file; else `rubrics/NAME.yaml` under the current folder; else the shipped
                rubric of that name.

        Returns:
            The rubric. Without a `name` key, it takes the file's name.

        Raises:
            InputError: There is no such rubric, or it has problems. Each is named with its line.

        Examples:
            >>> jw.Rubric.load("relevance").scale.levels
            (1, 2, 3, 4)
        """
        return find_rubric(name_or_path)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Rubric":
        """Make a rubric from the keys of a rubric file. It has the same fingerprint as that file.

        Args:
            data: The keys and their values. A key whose value is `None` is left out.

        Returns:
            The rubric. Without a `name` key, it is named "rubric".

        Raises:
            InputError: It has problems. Each is named with its key.

        Examples:
            >>> keys = {"version": 1, "construct": "Is it polite?", "fields": ["output"]}
            >>> jw.Rubric.from_dict({"name": "polite", **keys, "scale": {"type": "binary"}})
            <Rubric polite, version 1: Is it polite?>
        """
        return rubric_from_dict(data, "rubric")

    def __repr__(self) -> str:
        return f"<Rubric {self.name}, version {self.version}: {one_line(self.construct, 80)}>"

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


class UnknownRubric(InputError):
    """No rubric has the name."""


def shipped_rubrics() -> list[Rubric]:
    return [_load(path) for path in _shipped_files().values()]


def find_rubric(name_or_path: str | os.PathLike[str]) -> Rubric:
    """A file; else `rubrics/NAME.yaml` under the current folder; else the shipped rubric of that name."""
    name, shipped = os.fspath(name_or_path), _shipped_files()
    if own := own_file(name):
        if name in shipped and not own.samefile(shipped[name]):
            log.info("Using %s, not the shipped rubric of that name.", own)
        return _load(own)
    if name in shipped:
        return _load(shipped[name])
    close = get_close_matches(name, shipped, n=1)
    cure = f'Did you mean "{close[0]}"?' if close else f"Give a YAML file, or one of {', '.join(shipped)}."
    raise UnknownRubric(f"There is no rubric or file named {quoted(name, 200)}. {cure}")


def own_file(name: str) -> Path | None:
    """The user's own file that `name` means, if there is one."""
    candidates = (Path(name), Path("rubrics", f"{name}.yaml"), Path("rubrics", f"{name}.yml"))
    # Unlike `Path.is_file`, this takes a name too long for a file, such as a pasted prompt.
    return next(filter(os.path.isfile, candidates), None)


def parse_rubric(source: str, file_name: str) -> Rubric:
    """A rubric's YAML, checked for sense. Without a `name` key, it takes the stem of `file_name`."""
    return _rubric(read_yaml(source, file_name), source)


def rubric_from_dict(data: Mapping[str, Any], place: str) -> Rubric:
    """`place` is what messages call it."""
    # ruamel.yaml is slow to import, and few commands write a rubric.
    from judge_workbench.yaml_writing import to_yaml

    if not isinstance(data, Mapping):
        raise InputError(f"{place}: it needs a dict of a rubric file's keys, not {type(data).__name__}.")
    as_written(data, place)  # Refuses one that is nested without end.
    keys = _without_nones(data)
    if "name" not in keys:
        keys = {"name": "rubric", **keys}
    return _rubric(YamlDocument(place, as_written(keys)), to_yaml(keys))


def _without_nones(data: Any) -> Any:
    """A level with no description stays, to be refused: leaving it out would change the scale."""
    if isinstance(data, Mapping):
        given = {key: value for key, value in data.items() if value is not None}
        return {key: value if key == "levels" else _without_nones(value) for key, value in given.items()}
    return list(map(_without_nones, data)) if isinstance(data, list | tuple) else data


def _rubric(document: YamlDocument, source: str) -> Rubric:
    file = check_keys(document)
    with document.at("scale"):
        scale = _scale(file.scale, file.pass_at)
        descriptions = {_on_scale(level, scale): text for level, text in file.scale.levels.items()}
    if file.lower_is_better:
        with document.at("lower_is_better"):
            scale = _downwards(scale)
    if file.pass_at is not None:
        with document.at("pass_at"):
            scale = scale.with_pass_mark(file.pass_at)
    with document.at("steps"):
        steps = _step_scale(file.steps) if file.steps else None
    examples = []
    for index, example in enumerate(file.examples):
        with document.at("examples", index):
            examples.append(_example(example, file, scale, steps))
    thresholds = {}
    for judge, section in file.thresholds.items():
        with document.at("thresholds", judge):
            thresholds[judge] = _threshold(section, scale)
    rubric = Rubric(
        name=file.name or PurePath(document.name).stem,
        version=file.version,
        construct=file.construct_,
        instructions=file.instructions.strip(),
        fields=tuple(file.fields),
        optional_fields=tuple(name for name in file.optional_fields if name not in file.fields),
        scale=scale,
        descriptions=descriptions,
        unit=file.unit,
        combine=file.combine or ("best" if file.unit == "passage" else "worst"),
        examples=tuple(examples),
        question=file.question,
        sentence_by_sentence=file.sentence_by_sentence,
        trust=file.trust,
        source=source,
        steps=steps,
        calibration_level=file.calibration_level,
        transcript_limit=file.transcript_limit,
        thresholds=thresholds,
        tuned=tuple(map(_tuning, file.tuned)),
    )
    raise_problems([document.located((key,), problem) for key, problem in _conflicts(rubric)])
    return rubric


def _scale(section: ScaleSection, pass_at: str | None) -> Scale:
    if section.type == "interval":
        if section.min is None or section.max is None or section.min >= section.max:
            raise InputError("An interval scale needs `min`, and a greater `max`.")
        return Scale("interval", (section.min, section.max))
    if section.min is not None or section.max is not None:
        raise InputError("Only an interval scale has `min` and `max`. Describe each grade under `levels`.")
    if section.type == "pairwise":
        return PAIRWISE
    if section.type == "binary":
        return _binary(list(section.levels), pass_at)
    if not section.levels:
        raise InputError(
            "This scale needs `levels`, each with its description; grades go from worst to best."
        )
    if section.type == "nominal":
        return Scale.nominal(list(section.levels))
    scale = Scale.ordinal(list(section.levels))
    numeric = not isinstance(scale.levels[0], str)
    return Scale("ordinal", tuple(sorted(scale.levels, key=float))) if numeric else scale


def _downwards(scale: Scale) -> Scale:
    if scale.kind in ("nominal", "pairwise"):
        raise InputError(f"A {scale.kind} scale has no direction. Remove `lower_is_better`.")
    return scale.directed("lower")


def _step_scale(section: StepsSection) -> StepScale:
    scale = _scale(ScaleSection(type=section.type, levels=section.levels), section.pass_at)
    if section.pass_at is not None:
        scale = scale.with_pass_mark(section.pass_at)
    if scale.pass_at is None:
        raise InputError("Which steps are wrong? Add `pass_at` under `steps`: the lowest grade that is not.")
    return StepScale(scale, {_on_scale(level, scale): text for level, text in section.levels.items()})


def _binary(names: list[str], pass_at: str | None) -> Scale:
    if not names:
        return BINARY
    if len({name.casefold() for name in names}) != 2 or len(names) != 2:
        raise InputError("A binary scale needs two different levels. For more, use `type: ordinal`.")
    passing = [name for name in names if name.casefold() == (pass_at or "").casefold()]
    passing = passing or [name for name in names if BINARY.parse(name) == "pass"]
    if len(passing) != 1:
        raise InputError(f"Which level passes? Add `pass_at: {names[0]}` or `pass_at: {names[1]}`.")
    names.remove(passing[0])
    return Scale("binary", (names[0], passing[0]), passing[0])


def _on_scale(raw: str, scale: Scale) -> Value:
    value = scale.parse(raw)
    if value is None:
        raise InputError(f"{quoted(raw)} is not on this rubric's scale ({scale}). Use a value that is.")
    return value


def _threshold(section: ThresholdSection, scale: Scale) -> Threshold:
    if scale.pass_at is None:
        raise InputError("A threshold says which verdicts pass, and this rubric has no `pass_at`.")
    if (section.grade is None) == (section.probability is None):
        raise InputError("A threshold needs either `grade` or `probability`. Give one.")
    if section.grade is None:
        return Threshold(scale.pass_at, probability=section.probability)
    if not scale.graded:
        raise InputError("A binary scale has no grades. Give a `probability`.")
    return Threshold(scale.pass_at, grade=scale.with_pass_mark(section.grade).pass_at)


def _tuning(section: TunedSection) -> Tuning:
    dev, examples = (frozenset(keys.split()) for keys in (section.dev_tasks, section.example_tasks))
    return Tuning(section.judge, tuple(section.tested), dev, examples)


def _example(example: ExampleSection, file: RubricFile, scale: Scale, steps: StepScale | None) -> Example:
    shown = [*file.fields, *file.optional_fields]
    for name, value in example.run.items():
        if name not in shown:
            raise InputError(
                f"{quoted(name)} is not among this rubric's fields ({', '.join(shown)}). Remove it."
            )
        if name == "messages" and not (isinstance(value, list) and all(isinstance(m, dict) for m in value)):
            raise InputError("`messages` must be a list of messages, each with a role and content.")
    return Example(
        example.run, example.reason, _on_scale(example.verdict, scale), _example_steps(example, steps)
    )


def _example_steps(example: ExampleSection, steps: StepScale | None) -> dict[int, Value]:
    if not example.steps:
        return {}
    if steps is None:
        raise InputError("This example grades steps, and the rubric has no `steps` section. Add one.")
    taken = agent_steps(example.run.get("messages", []))
    if sorted(example.steps) != taken:
        raise InputError(f"The agent's steps in this example are {taken}. Grade exactly those under `steps`.")
    return {number: _on_scale(example.steps[number], steps.scale) for number in taken}


def _shipped_files() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in bundled("rubrics").glob("*.yaml")))


def _load(path: Path) -> Rubric:
    return parse_rubric(file_text(path, "rubric"), str(path))


def _conflicts(rubric: Rubric) -> Iterator[tuple[str, str]]:
    """Each key that contradicts another, with what to do about it."""
    fields, pairwise = set(rubric.fields), rubric.scale.kind == "pairwise"
    if not re.fullmatch(r"\w[\w -]{0,79}", rubric.name):
        yield "name", f"The name {quoted(rubric.name)} must be letters, digits, - and _. Set `name`."
    if pairwise != ({"output_a", "output_b"} <= fields):
        yield (
            "fields",
            "A pairwise scale and the fields output_a and output_b go together. Use both or neither.",
        )
    if rubric.scale.kind in ("pairwise", "nominal") and rubric.unit != "run":
        yield "unit", f"A {rubric.scale.kind} scale has no worst or best unit. Remove `unit`."
    if rubric.unit == "passage" and "contexts" not in fields:
        yield "unit", "`unit: passage` needs contexts among the fields."
    if rubric.unit == "claim" and "output" not in fields:
        yield "unit", "`unit: claim` needs output among the fields."
    if rubric.sentence_by_sentence and (rubric.unit == "passage" or not {"contexts", "output"} <= fields):
        yield (
            "sentence_by_sentence",
            "This checks the whole output against all the contexts, and needs both fields.",
        )
    if misfit := rubric.trust.misfit(rubric.scale):
        yield "trust", misfit
    yield from _transcript_conflicts(rubric)


def _transcript_conflicts(rubric: Rubric) -> Iterator[tuple[str, str]]:
    if rubric.steps and "messages" not in rubric.fields:
        yield "steps", "`steps` needs messages among the fields."
    if rubric.steps and (rubric.unit != "run" or rubric.scale.kind == "pairwise"):
        yield "steps", "Steps can't be judged together with claims, passages or a pair. Use two rubrics."
    if rubric.calibration_level == "step" and not rubric.steps:
        yield "calibration_level", "This rubric judges no steps. Add a `steps` section, or remove this key."
    shows_messages = "messages" in (*rubric.fields, *rubric.optional_fields)
    if rubric.transcript_limit != DEFAULT_TRANSCRIPT_LIMIT and not shows_messages:
        yield "transcript_limit", "Only messages are shortened, and this rubric shows none. Remove this key."
