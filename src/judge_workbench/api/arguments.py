"""Check a public function's arguments against its signature, so that a wrong type is named as bad input."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, Union, cast, get_args, get_origin, overload

from judge_workbench.api.results import DryRun
from judge_workbench.errors import InputError, option

P = ParamSpec("P")
Found = TypeVar("Found", covariant=True)

# For each type of an annotation: its name in a message, and the types that pass for it.
_KINDS: dict[object, tuple[str, type | UnionType]] = {
    bool: ("True or False", int),
    int: ("a whole number", int),
    float: ("a number", int | float),
    str: ("text", str),
    os.PathLike: ("a path", os.PathLike),
    Sequence: ("a list", Iterable),
    tuple: ("a tuple", Iterable),
    Mapping: ("a dict", Mapping),
}


def checked(function: Callable[P, Found]) -> Callable[P, Found]:
    """`None` is the same as leaving an option out. Tables and rubrics are checked where they are read."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> Found:
        for name in keywords.keys() - signature.parameters.keys():
            for close in get_close_matches(name, signature.parameters, n=1):
                raise TypeError(f"unexpected keyword argument {name!r}. Did you mean {close!r}?")
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            bound.arguments[name] = _accepted(signature.parameters[name], value)
        return function(*bound.args, **bound.kwargs)

    return call


def _accepted(parameter: inspect.Parameter, value: Any) -> object:
    if value is None and parameter.default is not parameter.empty:
        return parameter.default
    hint = parameter.annotation
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    kinds = [get_origin(each) or each for each in choices if each is not NoneType]
    if any(each not in _KINDS for each in kinds):
        return value
    value = value.item() if getattr(value, "shape", None) == () else value  # one of numpy's numbers
    value = int(value) if int in kinds and isinstance(value, float) and value.is_integer() else value
    names, types = zip(*map(_KINDS.__getitem__, kinds), strict=True)
    if not isinstance(value, types):
        name, wanted = parameter.name, " or ".join(dict.fromkeys(names))
        raise InputError(f"{option(name)} takes {wanted}, not {type(value).__name__}.", option=name)
    return value


class WithDryRun(Protocol[P, Found]):
    """To a type checker, a function that returns a `DryRun` only when one is asked for."""

    @overload
    def __call__(self, *arguments: Any, dry_run: Literal[False], **keywords: Any) -> Found: ...
    @overload
    def __call__(self, *arguments: Any, dry_run: Literal[True], **keywords: Any) -> DryRun: ...
    @overload
    def __call__(self, *arguments: Any, dry_run: bool, **keywords: Any) -> Found | DryRun: ...
    @overload
    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> Found: ...


def with_dry_run(function: Callable[P, Found | DryRun]) -> WithDryRun[P, Found]:
    """`checked`, in place of overloads that would each repeat every keyword."""
    return cast(WithDryRun[P, Found], checked(function))
