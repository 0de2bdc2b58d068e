"""The base of every result that becomes JSON."""

from enum import Enum
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

T = TypeVar("T")

Omitted: TypeAlias = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
"""A field whose key is left out of the JSON while it is `None`."""

OmittedIfEmpty: TypeAlias = Annotated[T, Field(exclude_if=lambda value: not value)]
"""A list, a mapping or a flag whose key is left out of the JSON while it is empty or false."""


class Record(BaseModel):
    """Its attributes are the JSON's keys, in their order."""

    # A validator is built on first use, so that a command pays only for the results that it makes.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
        hide_input_in_errors=True,  # It may be a run's text, or an endpoint that holds a key.
    )

    def to_dict(self) -> dict[str, Any]:
        """As JSON-ready data."""
        # pydantic's JSON mode refuses a key with half of a surrogate pair, which users' names can have.
        return {key: _plain(value) for key, value in self.model_dump().items()}


def first_problem(error: ValidationError) -> str:
    """The keys that lead to a stored record's first fault, and what is wrong there. It quotes no value."""
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def _plain(data: Any) -> Any:
    if isinstance(data, dict):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(each) for each in data]
    return data.value if isinstance(data, Enum) else data
