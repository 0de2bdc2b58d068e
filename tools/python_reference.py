"""Print docs/reference/python.md, from the docstrings of `judge_workbench.__all__`.

griffe reads the source, since attributes' docstrings are only there. Each class of the package that an
attribute or a return value has is documented in turn, so that every part of a result can be looked up.
"""

from collections.abc import Iterator
from pathlib import Path

import griffe

import judge_workbench

PACKAGE = judge_workbench.__name__
LINE_LENGTH = 100
INTRODUCTION = """\
# Python API

`make docs` writes this page from the docstrings. [Use it from Python](../guides/python.md) is the guide.
The examples assume `import judge_workbench as jw`."""
PARTS = """\
## Parts of results

These are the types of the results' attributes. Read them through a result, and don't import them: only the
names above are public. A result's JSON follows its attributes, but leaves out those that are worked out from
others, and some that are `None` or empty."""
# Annotations that say how a value is validated or stored. A reader needs only the type inside.
WRAPPERS = {"Annotated", "OmittedIfEmpty", "Required", "NotRequired", "SkipJsonSchema", "ClassVar"}
CONSTRAINED = {"NonNegativeInt": "int", "PositiveInt": "int", "NonNegativeFloat": "float"}

Annotation = str | griffe.Expr | None


class Reference:
    """Renders the page, and collects the classes that it comes to mention."""

    def __init__(self, package: griffe.Module) -> None:
        self.package = package
        self.public = [package[name].final_target for name in judge_workbench.__all__ if name[0] != "_"]
        self.classes = {each.path: each for each in self.public if each.is_class}

    def page(self) -> Iterator[str]:
        yield INTRODUCTION
        yield "## Functions"
        functions = [each for each in self.public if each.is_function]
        rows = [[f"[`{each.name}`](#{each.name})", each.docstring.lines[0]] for each in functions]
        yield table(["Function", "Does"], rows)
        yield self.aliases(functions)
        for each in functions:
            yield from self.function(each, f"### `{each.name}`")
        classes = [each for each in self.public if each.is_class]
        for title, errors in (("## Classes", False), ("## Errors", True)):
            yield title
            for each in classes:
                if is_error(each) == errors:
                    yield from self.class_(each)
        parts: dict[str, list[str]] = {}
        while waiting := [c for c in self.classes.values() if c not in classes and c.name not in parts]:
            parts |= {each.name: list(self.class_(each)) for each in waiting}
        if len(parts) + len(classes) != len(self.classes):
            names = [each.name for each in self.classes.values()]
            raise SystemExit(f"Classes share a name: {sorted({n for n in names if names.count(n) > 1})}")
        yield PARTS
        for name in sorted(parts):
            yield from parts[name]

    def function(self, function: griffe.Function, heading: str) -> Iterator[str]:
        yield heading
        yield f"```python\n{signature(function)}\n```"
        yield from self.docstring(function)

    def class_(self, cls: griffe.Class) -> Iterator[str]:
        yield f"### {self.title(cls)}"
        yield from self.docstring(cls)
        if is_error(cls):
            yield "A kind of " + " and ".join(self.type_(base) for base in cls.bases) + "."
        members = members_of(cls)
        attributes = [each for each in members if each.is_attribute]
        if any(getattr(base, "name", "").endswith("Enum") for base in cls.bases):
            rows = [[f"`{each.value}`", summary(each)] for each in attributes if each.value]
            yield table(["Value", "Meaning"], rows)
        elif attributes:
            rows = [[f"`{each.name}`", self.type_(each.annotation), summary(each)] for each in attributes]
            yield table(["Attribute", "Type", "Meaning"], rows)
        if cls in self.public:
            for each in members:
                if each.is_function:
                    yield from self.function(each, f"#### `{cls.name}.{each.name}`")

    def docstring(self, documented: griffe.Object) -> Iterator[str]:
        for section in documented.docstring.parsed if documented.docstring else []:
            match section:
                case griffe.DocstringSectionText():
                    yield section.value
                case griffe.DocstringSectionParameters() | griffe.DocstringSectionAttributes():
                    rows = [[f"`{each.name}`", one_line(each.description)] for each in section.value]
                    yield table(["Name", "Meaning"], rows)
                case griffe.DocstringSectionReturns():
                    [each] = section.value
                    yield f"**Returns** {self.type_(each.annotation)}. {one_line(each.description)}"
                case griffe.DocstringSectionRaises():
                    rows = [[self.type_(e.annotation), one_line(e.description)] for e in section.value]
                    yield table(["Raises", "When"], rows)
                case griffe.DocstringSectionExamples():
                    for kind, text in section.value:
                        yield text if kind is griffe.DocstringSectionKind.text else f"```pycon\n{text}\n```"
                case _:
                    raise SystemExit(f"{documented.path}: no layout for a {section.kind.value} section.")

    def type_(self, annotation: Annotation) -> str:
        """An annotation as Markdown. Each class of the package in it is linked, and added to the page."""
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
                self.classes[cls.path] = cls
                return [f"[{cls.name}](#{self.title(cls).replace('`', '').replace(' ', '-').lower()})"]
        text = str(annotation or "").strip("'")
        return [CONSTRAINED.get(text, text)]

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

    def title(self, cls: griffe.Class) -> str:
        """Anchors ignore case, so `Gate` needs another heading than `gate`."""
        return f"`{cls.name}`" + " type" * (cls.name.lower() in judge_workbench.__all__)

    def aliases(self, functions: list[griffe.Function]) -> str:
        """A table of the type aliases in the functions' signatures."""
        annotations = [each.annotation for function in functions for each in function.parameters]
        names = [name for each in annotations if each for name in each.iterate(flat=True)]
        found = {name.name: name for name in names if isinstance(self.definition(name), griffe.Attribute)}
        return table(["In a signature", "Means"], [[f"`{n}`", self.type_(found[n])] for n in sorted(found)])


def signature(function: griffe.Function) -> str:
    stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
    parts = []
    for each in function.parameters:
        if each.kind is griffe.ParameterKind.keyword_only and not any(p.startswith("*") for p in parts):
            parts.append("*")
        if each.name not in ("self", "cls"):
            default = "" if each.default is None or each.kind in stars else f" = {each.default}"
            parts.append(f"{stars.get(each.kind, '')}{each.name}: {each.annotation}{default}")
    line = f"{function.name}({', '.join(parts)}) -> {function.returns}"
    if len(line) <= LINE_LENGTH:
        return line
    return "\n".join([f"{function.name}(", *(f"    {each}," for each in parts), f") -> {function.returns}"])


def members_of(cls: griffe.Class) -> list[griffe.Object]:
    """The public attributes and methods, with the inherited ones first."""
    members = {name: each for base in [*reversed(cls.mro()), cls] for name, each in base.members.items()}
    return [each for name, each in members.items() if not name.startswith(("_", "model_"))]


def is_error(cls: griffe.Class) -> bool:
    return any(str(base) == "Exception" for each in [cls, *cls.mro()] for base in each.bases)


def summary(attribute: griffe.Object) -> str:
    return one_line(attribute.docstring.value) if attribute.docstring else ""


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(header: list[str], rows: list[list[str]]) -> str:
    """A Markdown table, without the columns that are empty throughout."""
    kept = [at for at in range(len(header)) if any(row[at] for row in rows)]
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(row[at].replace("|", r"\|") for at in kept) + " |" for row in lines)


if __name__ == "__main__":
    loaded = griffe.load(
        PACKAGE,
        search_paths=[Path(__file__).parents[1] / "src"],
        docstring_parser="google",
        docstring_options={"returns_multiple_items": False, "returns_named_value": False},
        allow_inspection=False,
    )
    print("\n\n".join(Reference(loaded).page()))
