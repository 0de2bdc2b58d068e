"""Print docs/reference/python.md, from the docstrings of `judge_workbench.__all__`.

griffe reads the source, since attributes' docstrings are only there. Each class of the package that a documented attribute or method
returns is documented in turn, so every attribute of a result can be looked up.
"""

import re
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
names above are public. Where a result becomes JSON, these attributes are its keys. `Omitted[T]` is a `T`, or
`None` where the JSON leaves the key out."""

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
        for each in self.public:
            if each.is_function:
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
        if self.mentioned(function.returns) and not has_section(function, "returns"):
            yield f"**Returns** {self.type_(function.returns)}."

    def class_(self, cls: griffe.Class) -> Iterator[str]:
        yield f"### `{cls.name}`"
        yield from self.docstring(cls)
        if is_error(cls):
            yield "A kind of " + " and ".join(self.type_(base) for base in cls.bases) + "."
        members = members_of(cls)
        attributes = [each for each in members if each.is_attribute]
        if any(getattr(base, "name", "").endswith("Enum") for base in cls.bases):
            yield table(["Value", "Meaning"], [[f"`{each.value}`", summary(each)] for each in attributes])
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
        """An annotation as Markdown, with a link on each class that this page has."""
        links = {each.name for each in self.mentioned(annotation)}
        options = str(annotation or "").replace(" | ", " or ")
        pieces = [each for each in re.split(r"(\w+| or )", options) if each]
        marked = [f"[`{p}`](#{p.lower()})" if p in links else p if p == " or " else f"`{p}`" for p in pieces]
        return "".join(marked).replace("``", "")

    def mentioned(self, annotation: Annotation) -> list[griffe.Class]:
        """The package's classes that an annotation names. They are added to the page."""
        found = []
        for name in annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else []:
            if isinstance(name, griffe.ExprName) and name.canonical_path.startswith(f"{PACKAGE}."):
                target = resolved(self.package.modules_collection[name.canonical_path])
                if target.is_class and not target.name.startswith("_"):
                    found.append(self.classes.setdefault(target.path, target))
                elif target.is_attribute:
                    self.mentioned(target.value)
        return found


def resolved(member: griffe.Object | griffe.Alias) -> griffe.Object:
    return member.final_target if member.is_alias else member


def members_of(cls: griffe.Class) -> list[griffe.Object]:
    """The public attributes and methods, with the inherited ones first."""
    members = {name: each for base in [*reversed(cls.mro()), cls] for name, each in base.members.items()}
    return [each for name, each in members.items() if not name.startswith(("_", "model_"))]


def is_error(cls: griffe.Class) -> bool:
    return any(str(base) == "Exception" for each in [cls, *cls.mro()] for base in each.bases)


def has_section(function: griffe.Function, kind: str) -> bool:
    return bool(function.docstring) and any(each.kind.value == kind for each in function.docstring.parsed)


def signature(function: griffe.Function) -> str:
    parts = []
    for each in function.parameters:
        if each.kind is griffe.ParameterKind.keyword_only and not any(p.startswith("*") for p in parts):
            parts.append("*")
        stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
        if each.name not in ("self", "cls"):
            default = "" if each.default is None or each.kind in stars else f" = {each.default}"
            parts.append(f"{stars.get(each.kind, '')}{each.name}: {each.annotation}{default}")
    line = f"{function.name}({', '.join(parts)}) -> {function.returns}"
    if len(line) <= LINE_LENGTH:
        return line
    return "\n".join([f"{function.name}(", *(f"    {each}," for each in parts), f") -> {function.returns}"])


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
