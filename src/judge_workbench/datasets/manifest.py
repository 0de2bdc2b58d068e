"""The data sets' manifests, and what a name such as `llmbar:natural` selects from them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import model_validator

from judge_workbench.errors import InputError, quoted
from judge_workbench.files import bundled
from judge_workbench.records import Scale
from judge_workbench.records.record import Record


class DataFile(Record):
    """A file under its upstream path. Bundled files have no hash or size."""

    path: str
    sha256: str = ""
    size: int = 0
    part: str | None = None
    judge: str | None = None
    """Whose recorded verdicts the file holds."""
    subset: str | None = None


class _WithScale(Record):
    @model_validator(mode="before")
    @classmethod
    def _read_scale(cls, written: dict[str, Any]) -> dict[str, Any]:
        """The keys `scale` and `pass_at` become one `Scale`."""
        data = dict(written)
        if "scale" in data:
            data["scale"] = Scale.from_text(data["scale"])
        if "pass_at" in data:
            data["scale"] = data["scale"].with_pass_mark(data.pop("pass_at"))
        return data


class Part(_WithScale):
    """A piece of a set that loads by itself, as `llmbar:natural`. What it leaves unset is the set's."""

    summary: str
    rubric: str | None = None
    credit: str | None = None
    scale: Scale | None = None
    """With a scale of its own, a part asks another question, and so does not take the set's rubric."""


class DatasetManifest(_WithScale):
    """One file of the `datasets` folder."""

    name: str
    title: str
    summary: str
    licence: str
    credit: str
    folder: str
    """The set's folder in a mirror, or beside the manifest for a bundled set."""
    files: tuple[DataFile, ...]
    rubric: str | None = None
    """The shipped rubric that asks what the labels answer, if the runs have the texts for one."""
    scale: Scale | None = None
    repo: str | None = None
    commit: str | None = None
    constructed: bool = False
    parts: dict[str, Part] = {}
    """By full name, such as `llmbar:natural`."""
    includes: tuple[str, ...] = ()
    """The parts that the set's own name stands for."""

    @property
    def bundled(self) -> bool:
        return self.repo is None

    @property
    def url(self) -> str | None:
        """The upstream files at the pinned commit."""
        return None if self.bundled else f"https://github.com/{self.repo}/tree/{self.commit}"


@dataclass(frozen=True, slots=True)
class Selection:
    """A set or one of its parts."""

    name: str
    manifest: DatasetManifest
    scale: Scale | None
    rubric: str | None
    credit: str
    files: list[DataFile]


def catalog() -> list[DatasetManifest]:
    """Every named set: the bundled ones, and then the public ones by name."""
    manifests = map(_manifest, _paths().values())
    return sorted(manifests, key=lambda manifest: (not manifest.bundled, manifest.name))


def is_named(text: str) -> bool:
    """Whether `text` is a set's name, with or without a part. `load` reports a part that is misspelt."""
    return text.strip().lower().partition(":")[0] in _paths()


def select(text: str) -> Selection:
    name = text.strip().lower()
    set_name, has_part, part_name = name.partition(":")
    if set_name not in _paths():
        raise InputError(f"There is no data set named {quoted(text)}. Choose one of {', '.join(_paths())}.")
    manifest = _manifest(_paths()[set_name])
    if has_part and name not in manifest.parts:
        choices = ", ".join([set_name, *manifest.parts])
        raise InputError(f"The data set {set_name} has no part {quoted(part_name)}. Choose from: {choices}.")
    part = manifest.parts.get(name, Part(summary=manifest.summary))
    has_own_files = any(file.part == part_name for file in manifest.files)
    return Selection(
        name,
        manifest,
        scale=part.scale or manifest.scale,
        rubric=part.rubric or (None if part.scale else manifest.rubric),
        credit=part.credit or manifest.credit,
        files=_files_of(manifest, {part_name} if has_own_files else set(manifest.includes) or {None}),
    )


def _files_of(manifest: DatasetManifest, parts: set[str | None]) -> list[DataFile]:
    """The parts' files, without the judges that skipped a part: those would look as if they had failed."""
    files = [file for file in manifest.files if file.part in parts]
    return [file for file in files if {other.part for other in files if other.judge == file.judge} == parts]


def _paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("datasets").glob("*.yaml"))}


@cache
def _manifest(path: Path) -> DatasetManifest:
    data = yaml.safe_load(path.read_text(encoding="utf-8"))
    parts = {f"{path.stem}:{name}": part for name, part in data.get("parts", {}).items()}
    return DatasetManifest.model_validate(data | {"name": path.stem, "parts": parts})
