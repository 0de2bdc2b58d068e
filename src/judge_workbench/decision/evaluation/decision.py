"""The part of the evaluation report that people write.

Validation lists every violation at once, and the page shows what was typed. So these types never refuse a
value: a `Written[T]` holds whatever is there, and `T` is what the published schema asks of it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Generic, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from judge_workbench.records.record import Record

_PLAIN_KEY = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_PLACEHOLDER = re.compile(r"tb[acd]|todo|n/?a|none|null|nobody|unknown|unassigned|<.*>", re.IGNORECASE)
_LARGEST = 1e300

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

Day = Annotated[
    date, WithJsonSchema({"type": "string", "format": "date", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"})
]
Choice = Literal[
    "prototype", "pilot", "launch", "change", "expansion", "continued-use", "rollback", "retirement"
]
Outcome = Literal["release", "conditional-release", "no-release", "more-evidence", "roll-back", "retire"]


class Violation(Record):
    """A rule that a report breaks."""

    path: str
    """Where, such as `$.decision.findings[0].status`."""
    rule: str
    message: str


class Node:
    """A place in a report that may hold anything, or not exist. Reading it never raises."""

    # No dataclass, since pydantic would then ignore the schema that a generic subclass gives.
    def __init__(self, value: Any, path: str = "$") -> None:
        self.value, self.path = value, path

    def __getitem__(self, key: str | int) -> "Node":
        if isinstance(key, int):
            is_there = isinstance(self.value, list) and key < len(self.value)
            return Node(self.value[key] if is_there else None, f"{self.path}[{key}]")
        step = f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{json.dumps(key[:60], ensure_ascii=False)}]"
        return Node(self.value.get(key) if isinstance(self.value, dict) else None, self.path + step)

    def __iter__(self) -> Iterator["Node"]:
        """The items of a list, or the values of an object."""
        if isinstance(self.value, dict | list):
            yield from (
                self[key] for key in (self.value if isinstance(self.value, dict) else range(len(self.value)))
            )

    @property
    def objects(self) -> list["Node"]:
        """The objects of a list. An object that stands in for a list of one still counts."""
        return (
            [self]
            if isinstance(self.value, dict)
            else [each for each in self if isinstance(each.value, dict)]
        )

    def everything(self) -> Iterator["Node"]:
        yield self
        for each in self:
            yield from each.everything()

    @property
    def text(self) -> str | None:
        """Unless it is blank, or a placeholder such as TBD."""
        text = self.value.strip() if isinstance(self.value, str) else ""
        return text if any(map(str.isalnum, text)) and not _PLACEHOLDER.fullmatch(text) else None

    @property
    def word(self) -> str:
        """The choice that was meant, though the schema refuses its spelling."""
        return "-".join((self.text or "").casefold().replace("_", " ").split())

    @property
    def number(self) -> float | None:
        is_number = isinstance(self.value, int | float) and not isinstance(self.value, bool)
        return max(min(self.value, _LARGEST), -_LARGEST) if is_number else None

    @property
    def date(self) -> date | None:
        with suppress(ValueError, TypeError):
            return date.fromisoformat(self.value)
        return None

    def read(self, model: type[M]) -> M | None:
        """As a `model`, unless it has lost that shape."""
        with suppress(ValidationError):
            return model.model_validate(self.value, extra="ignore")
        return None

    def breaks(self, rule: str, message: str) -> Violation:
        return Violation(path=self.path, rule=rule, message=message)


class Written(Node, Generic[T]):
    """Whatever was written in a field that should hold a `T`."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        wanted = handler.generate_schema(get_args(source)[0])
        return core_schema.no_info_wrap_validator_function(lambda node, _: cls(node.value, node.path), wanted)


class WrittenList(Node, Generic[M]):
    """Whatever was written in a field that should hold a list of `M`."""

    def __init__(self, node: Node, entries: list[M]) -> None:
        super().__init__(node.value, node.path)
        self.entries = entries
        """Those of its items that are objects."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        wanted = core_schema.list_schema(handler.generate_schema(get_args(source)[0]))
        return core_schema.no_info_wrap_validator_function(
            lambda node, read: cls(node, read(node.objects)), wanted
        )


class Form(BaseModel):
    """An object that people edit, read from its `Node`.

    A misspelt key would hide what is under it, so a key of the user's own must start with `x-`.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, json_schema_extra={"patternProperties": {"^x-": {}}}
    )

    @model_validator(mode="before")
    @classmethod
    def _by_key(cls, node: Node) -> dict[str, Node]:
        return {key: node[key] for key in cls.field_keys()}

    @classmethod
    def field_keys(cls) -> list[str]:
        return [each.alias or name for name, each in cls.model_fields.items()]


def about(description: str, *, optional: bool = False) -> Any:
    """A field with its description in the schema."""
    return Field(None, description=description) if optional else Field(description=description)


OPTIONAL: Any = None
"""Makes a field of a `Form` one that the schema doesn't require. If it is absent, its `value` is `None`."""

_FOLLOWS = "The id of the finding that it follows from."


class _Item(Form):
    id: Written[str] = about("Any name that no other entry has, such as F1.")
    summary: Written[str]

    @property
    def names(self) -> list[Node]:
        """The fields in which text must not be blank or a placeholder."""
        return [self.id, self.summary]


class ReportedFinding(_Item):
    severity: Written[Literal["critical", "major", "minor", "note"]]
    status: Written[Literal["open", "resolved", "accepted"]] = about("An accepted one needs a residual risk.")
    gate: Written[str | None] = about("The id of the gate that shows it, such as gate-1.", optional=True)
    notes: Written[str | None] = OPTIONAL


class Blocker(_Item):
    status: Written[Literal["open", "resolved"]]
    finding: Written[str | None] = about(_FOLLOWS, optional=True)
    notes: Written[str | None] = OPTIONAL


class FollowUp(_Item):
    owner: Written[str | None] = OPTIONAL
    due: Written[Day | None] = OPTIONAL
    finding: Written[str | None] = about(_FOLLOWS, optional=True)
    notes: Written[str | None] = OPTIONAL

    @property
    def names(self) -> list[Node]:
        return [*super().names, self.owner]


class ReleaseCondition(_Item):
    finding: Written[str | None] = about(_FOLLOWS, optional=True)
    notes: Written[str | None] = OPTIONAL


class ResidualRisk(_Item):
    accepted_by: Written[str | None] = OPTIONAL
    accepted_on: Written[Day | None] = OPTIONAL
    finding: Written[str | None] = about(_FOLLOWS, optional=True)
    notes: Written[str | None] = OPTIONAL

    @property
    def names(self) -> list[Node]:
        return [*super().names, self.accepted_by]


class SignOff(Form):
    name: Written[str]
    role: Written[str | None] = OPTIONAL
    date: Written[Day]
    evidence_digest: Written[str] = about("A copy of the report's evidence_digest, as you read it.")
    # A sign-off without it is well formed, and stale.
    decision_digest: Written[str] = about(
        "What `judge validate` prints, once the decision is written.", optional=True
    )


class ReleaseDecision(Form):
    informs: Written[Choice | None] = about("Which choice this informs.")
    outcome: Written[Outcome | None] = about("What was decided. While it is null, the report is a draft.")
    rationale: Written[str | None] = about("Why.")
    stands_for: Written[str | None] = about("Whom and what the runs stand for, and whom they don't.")
    risk_level: Written[Literal["low", "medium", "high", "critical"] | None] = about(
        "How much harm the system could do, however well it scored."
    )
    findings: WrittenList[ReportedFinding] = about(
        "What the evidence shows. A release needs every critical one resolved.", optional=True
    )
    blockers: WrittenList[Blocker] = about("What stops a release while it is open.", optional=True)
    actions: WrittenList[FollowUp] = about(
        "What must be done afterwards. In a release, each has an owner and a date.", optional=True
    )
    conditions: WrittenList[ReleaseCondition] = about(
        "What limits the decision. A conditional release has some, and a release none.", optional=True
    )
    residual_risks: WrittenList[ResidualRisk] = about(
        "What risk remains. In a release, someone has accepted each.", optional=True
    )
    sign_off: WrittenList[SignOff] = about(
        "Who signs the decision. A sign-off lapses when the decision or the evidence changes.", optional=True
    )
    notes: Written[str | None] = OPTIONAL

    @property
    def is_release(self) -> bool:
        """With or without conditions."""
        return self.outcome.word in ("release", "conditional-release")

    @property
    def consequences(self) -> list[Blocker | FollowUp | ReleaseCondition | ResidualRisk]:
        """The entries that may follow from a finding."""
        return [
            *self.blockers.entries,
            *self.actions.entries,
            *self.conditions.entries,
            *self.residual_risks.entries,
        ]
