"""Write the Python reference from the docstrings of `judge_workbench.__all__`. `--check` only compares.

griffe reads the source, since attributes' docstrings are only there. Each class of the package that an
attribute or a return value has goes on a second page, so that every part of a result can be looked up.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import griffe

import judge_workbench

ROOT = Path(__file__).parents[1]
PACKAGE = judge_workbench.__name__
LINE_LENGTH = 100
API, TYPES = "python.md", "python-types.md"
INTRODUCTION = f"""\
# Python API

[Use it from Python](../guides/python.md) is the guide. This page has the [functions](#functions), their
[results](#results), the [errors](#errors) and the [other classes](#other-classes).
[Parts of results]({TYPES}) has the types inside those. `make docs` writes both pages from the docstrings.
The examples assume `import judge_workbench as jw`."""
PARTS = f"""\
# Parts of results

These are the types of the attributes in [the Python API]({API}). Read them through a result, and don't
import them: they are not public. A result's JSON follows its attributes, but leaves out those that are worked
out from others, and some that are `None` or empty."""
# A keyword that this many functions document alike is described once.
SHARED_BY = 3
# Annotations that say how a value is validated or stored. A reader needs only the type inside.
WRAPPERS = {"Annotated", "OmittedIfEmpty", "Required", "NotRequired", "SkipJsonSchema", "ClassVar"}
CONSTRAINED = {"NonNegativeInt": "int", "PositiveInt": "int", "NonNegativeFloat": "float"}

Annotation = str | griffe.Expr | None
Keyword = tuple[str, str]
"""A parameter as a signature has it, and its description."""


class Reference:
    """Renders the pages, and collects the classes that they come to mention."""

    def __init__(self, package: griffe.Module) -> None:
        self.package = package
        self.public = [package[name].final_target for name in judge_workbench.__all__ if name[0] != "_"]
        self.functions = [each for each in self.public if each.is_function]
        self.classes = {each.path: each for each in self.public if each.is_class}
        self.result = package["api.results.Result"]
        uses = Counter(each for function in self.functions for each in keywords(function).values())
        self.shared = [keyword for keyword, count in uses.items() if count >= SHARED_BY]
        self.page = API

    def api(self) -> Iterator[str]:
        self.page = API
        yield INTRODUCTION
        yield "## Functions"
        rows = [[f"[`{each.name}`](#{each.name})", each.docstring.lines[0]] for each in self.functions]
        yield table(["Function", "Does"], rows)
        for each in self.functions:
            yield from self.function(each, f"### `{each.name}`")
        yield "### Shared keywords"
        yield "Each function above lists those that it takes."
        yield bullets([(f"`{declared}`", meaning) for declared, meaning in self.shared])
        yield "### Types in signatures"
        yield self.aliases()
        classes = [each for each in self.public if each.is_class]
        results = [each for each in classes if self.result in each.mro()]
        errors = sorted(filter(is_error, classes), key=lambda each: len(each.mro()))
        yield "## Results"
        yield "Each prints as its command does, and shows as tables in a notebook. All of them have:"
        yield from self.members(self.result, [])
        for each in results:
            yield from self.class_(each, "###")
        others = [each for each in classes if each not in results + errors]
        for title, section in (("## Errors", errors), ("## Other classes", others)):
            yield title
            for each in section:
                yield from self.class_(each, "###")

    def types(self) -> Iterator[str]:
        """The second page. It follows `api`, which finds the classes."""
        self.page = TYPES
        parts: dict[str, list[str]] = {}
        while waiting := [c for c in self.classes.values() if c not in self.public and c.name not in parts]:
            parts |= {each.name: list(self.class_(each, "##")) for each in waiting}
        names = Counter(each.name for each in self.classes.values())
        if twice := [name for name, count in names.items() if count > 1]:
            raise SystemExit(f"Classes share a name: {twice}")
        yield PARTS
        for name in sorted(parts):
            yield from parts[name]

    def function(self, function: griffe.Function, heading: str) -> Iterator[str]:
        shared = [name for name, keyword in keywords(function).items() if keyword in self.shared]
        yield heading
        yield f"```python\n{signature(function, shared)}\n```"
        yield from self.docstring(function, shared)

    def class_(self, cls: griffe.Class, level: str) -> Iterator[str]:
        yield f"{level} `{cls.name}`"
        yield from self.docstring(cls, [])
        if is_error(cls):
            yield "A kind of " + " and ".join(self.type_(base) for base in cls.bases) + "."
        described = [self.result] if self.result in cls.mro() else []
        match cls.resolved_bases:
            case [griffe.Class() as base] if cls not in self.public and is_whole_record(base):
                yield f"It has the attributes of {self.link(base)}."
                described = [base]
        yield from self.members(cls, described)

    def members(self, cls: griffe.Class, described: list[griffe.Class]) -> Iterator[str]:
        """A list of the attributes and the simple methods, and then a section for each other method."""
        inherited = [each for base in described for each in members_of(base)]
        members = [each for each in members_of(cls) if each not in inherited]
        attributes = [each for each in members if each.is_attribute]
        methods = [
            each for each in members if each.is_function and (cls in self.public or cls is self.result)
        ]
        simple = [each for each in methods if not each.docstring or len(each.docstring.parsed) == 1]
        if any(getattr(base, "name", "").endswith("Enum") for base in cls.bases):
            items = [(f"`{each.value}`", summary(each)) for each in attributes if each.value]
        else:
            items = []
            # Neighbours of one type that need no description share a line.
            for (type_, meaning), alike in groupby(
                attributes, lambda a: (self.type_(a.annotation), summary(a))
            ):
                names = ", ".join(f"`{each.name}`" for each in alike)
                items.append((f"{names} ({type_})" if type_ else names, meaning))
        items += [(f"`{one_line(signature(each, []))}`", summary(each)) for each in simple]
        if items:
            yield bullets(items)
        for each in methods:
            if each not in simple:
                yield from self.function(each, f"#### `{cls.name}.{each.name}`")

    def docstring(self, documented: griffe.Object, shared: list[str]) -> Iterator[str]:
        for section in documented.docstring.parsed if documented.docstring else []:
            match section:
                case griffe.DocstringSectionText():
                    yield section.value
                case griffe.DocstringSectionParameters() | griffe.DocstringSectionAttributes():
                    own = [each for each in section.value if each.name not in shared]
                    items = [(f"`{each.name}`", each.description) for each in own]
                    if shared:
                        items.append(("[Shared keywords](#shared-keywords)", f"`{'`, `'.join(shared)}`."))
                    yield bullets(items)
                case griffe.DocstringSectionReturns():
                    [each] = section.value
                    yield f"**Returns** {self.type_(each.annotation)}: {one_line(each.description)}"
                case griffe.DocstringSectionRaises():
                    for each in section.value:
                        yield f"**Raises** {self.type_(each.annotation)}: {one_line(each.description)}"
                case griffe.DocstringSectionExamples():
                    for kind, text in section.value:
                        yield text if kind is griffe.DocstringSectionKind.text else f"```pycon\n{text}\n```"
                case _:
                    raise SystemExit(f"{documented.path}: no layout for a {section.kind.value} section.")

    def type_(self, annotation: Annotation) -> str:
        """An annotation as Markdown. Each class of the package in it is linked, and gets its own entry."""
        return " or ".join(sorted(dict.fromkeys(self.options(annotation)), key=lambda each: each == "None"))

    def options(self, annotation: Annotation) -> list[str]:
        """The members of a union, with the package's type aliases written out."""
        match annotation, self.definition(annotation):
            case griffe.ExprBinOp(left=left, right=right), _:
                return [*self.options(left), *self.options(right)]
            case griffe.ExprSubscript(left=name, slice=inside), _:
                arguments = inside.elements if isinstance(inside, griffe.ExprTuple) else [inside]
                return self.generic(str(name), arguments)
            case _, griffe.Attribute(value=value):
                return self.options(value)
            case _, griffe.Class() as cls:
                return [self.link(cls)]
        text = str(annotation or "").strip("'")
        return [CONSTRAINED.get(text, text)]

    def link(self, cls: griffe.Class) -> str:
        self.classes[cls.path] = cls
        page = API if cls in self.public else TYPES
        return f"[{cls.name}]({page if page != self.page else ''}#{cls.name.lower()})"

    def generic(self, name: str, arguments: list[Annotation]) -> list[str]:
        if name == "Literal":
            return [f"`{each}`" for each in arguments]
        if name == "Union":
            return [option for each in arguments for option in self.options(each)]
        if name == "Omitted":
            return [*self.options(arguments[0]), "None"]
        if name in WRAPPERS:
            return self.options(arguments[0])
        return [f"{name}[{', '.join(map(self.type_, arguments))}]"]

    def definition(self, name: Annotation) -> griffe.Object | None:
        """The class or the type alias that a name stands for, if it is the package's own."""
        if not isinstance(name, griffe.ExprName) or not name.canonical_path.startswith(f"{PACKAGE}."):
            return None
        found = self.package.modules_collection[name.canonical_path]
        return found.final_target if found.is_alias else found

    def aliases(self) -> str:
        """The type aliases in the functions' signatures."""
        annotations = [each.annotation for function in self.functions for each in function.parameters]
        names = [name for each in annotations if each for name in each.iterate(flat=True)]
        found = {name.name: name for name in names if isinstance(self.definition(name), griffe.Attribute)}
        return bullets([(f"`{name}`", self.type_(found[name])) for name in sorted(found)])


def keywords(function: griffe.Function) -> dict[str, Keyword]:
    """A function's documented keyword-only parameters."""
    sections = function.docstring.parsed if function.docstring else []
    return {
        each.name: (declaration(function.parameters[each.name]), one_line(each.description))
        for section in sections
        if isinstance(section, griffe.DocstringSectionParameters)
        for each in section.value
        if function.parameters[each.name].kind is griffe.ParameterKind.keyword_only
    }


def declaration(parameter: griffe.Parameter) -> str:
    default = "" if parameter.default is None else f" = {parameter.default}"
    return f"{parameter.name}: {parameter.annotation}{default}"


def signature(function: griffe.Function, shared: list[str]) -> str:
    parts = []
    for each in function.parameters:
        if each.kind is griffe.ParameterKind.keyword_only and "*" not in parts:
            parts.append("*")
        if each.name not in ("self", "cls", *shared):
            parts.append(declaration(each))
    line = f"{function.name}({', '.join(parts)}) -> {function.returns}"
    if len(line) <= LINE_LENGTH and not shared:
        return line
    lines = [f"    {each}," for each in parts] + ["    # and the shared keywords below"] * bool(shared)
    return "\n".join([f"{function.name}(", *lines, f") -> {function.returns}"])


def members_of(cls: griffe.Class) -> list[griffe.Object]:
    """The public attributes and methods, with the inherited ones first."""
    members = {name: each for base in [*reversed(cls.mro()), cls] for name, each in base.members.items()}
    return [each for name, each in members.items() if not name.startswith(("_", "model_"))]


def is_whole_record(base: griffe.Class) -> bool:
    """Whether a base class is worth an entry of its own, and not a small mixin."""
    return sum(each.is_attribute for each in members_of(base)) > 3


def is_error(cls: griffe.Class) -> bool:
    return any(str(base) == "Exception" for each in [cls, *cls.mro()] for base in each.bases)


def summary(attribute: griffe.Object) -> str:
    return one_line(attribute.docstring.value) if attribute.docstring else ""


def one_line(text: str) -> str:
    return " ".join(text.split())


def bullets(items: list[tuple[str, str]]) -> str:
    """A list of names with any descriptions, which reads on a narrow screen where a table wouldn't."""
    return "\n".join(f"- {name}: {one_line(text)}" if text else f"- {name}" for name, text in items)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


if __name__ == "__main__":
    loaded = griffe.load(
        PACKAGE,
        search_paths=[ROOT / "src"],
        docstring_parser="google",
        docstring_options={"returns_multiple_items": False, "returns_named_value": False},
        allow_inspection=False,
    )
    reference = Reference(loaded)
    for name, blocks in ((API, reference.api), (TYPES, reference.types)):
        page, text = ROOT / "docs/reference" / name, "\n\n".join(blocks()) + "\n"
        if "--check" not in sys.argv:
            page.write_text(text, "utf-8")
        elif page.read_text("utf-8") != text:
            sys.exit(f"docs/reference/{name} is out of date. Run 'make docs'.")
