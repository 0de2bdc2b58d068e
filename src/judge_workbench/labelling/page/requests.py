"""What the page may ask of the server."""

import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge_workbench.errors import InputError, quoted
from judge_workbench.readers.columns import trimmed

NAME_LIMIT = 80
NOTE_LIMIT = 2_000
BODY_LIMIT = 32_768

View = Literal["label", "adjudicate"]


class Refused(Exception):
    """Its text is shown in the page, so it never names a run or quotes the folder."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def rater_name(typed: str) -> str:
    """The name as the label log will read it back."""
    name = trimmed(typed)
    if not 0 < len(name) <= NAME_LIMIT or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise ValueError(f"a name needs 1 to {NAME_LIMIT} printable characters.")
    return name


def rater_flag(typed: str) -> str:
    try:
        return rater_name(typed)
    except ValueError as problem:
        raise InputError(f"--rater {quoted(typed)}: {problem}") from None


class Visit(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    rater: Annotated[str, AfterValidator(rater_name)]
    view: View = "label"
    item: str | None = Field(None, max_length=64)
    """What the page knows a run by, in place of its id."""


class Target(Visit):
    item: str = Field(max_length=64)
    step: int | None = None


class Answer(Target):
    label: str | None
    """`None` is "can't tell"."""
    note: str = Field("", max_length=NOTE_LIMIT)
