"""A Figure as SVG that can sit inside a page, beside others."""

import re
from io import StringIO
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, fromstring, tostring

from judge_workbench.analysis.plots.canvas import own_settings
from judge_workbench.records import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, 'Liberation Sans', sans-serif"
_PIXELS_A_POINT = 4 / 3
_DECIMAL = re.compile(r"-?\d+\.\d{3,}")
_GEOMETRY = ("d", "x", "y", "width", "height", "transform")


def as_svg(figure: "Figure") -> str:
    """One `<svg role="img">` element, safe to put in a page as it is. The same figure gives the same text.

    It has a viewBox, so `svg {max-width: 100%; height: auto}` scales it. It has no styles of its own, to leak
    or for a content security policy to refuse: only attributes.
    """
    written = StringIO()
    with own_settings():
        figure.savefig(written, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    source = fromstring(written.getvalue())
    width, height = (float(each) for each in source.attrib["viewBox"].split()[2:])
    root = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {width:g} {height:g}",
            "width": f"{width * _PIXELS_A_POINT:.0f}",
            "height": f"{height * _PIXELS_A_POINT:.0f}",
            "role": "img",
            "aria-label": str(figure.get_label()),
            "font-family": _FONTS,
            "stroke-linejoin": "round",
        },
    )
    shapes = {each.attrib["id"]: each for each in source.iterfind(".//{*}defs/{*}path")}
    prefix = f"p{digest(written.getvalue(), 8)}-"
    root.extend(part for child in source for part in _plain(child, shapes, prefix))
    return tostring(root, encoding="unicode")


def _plain(element: Element, shapes: dict[str, Element], prefix: str) -> list[Element]:
    """Without empty groups, and with each marker written out, so that only a clip path needs an id."""
    tag, own = element.tag.rpartition("}")[2], _attributes(element)
    name = own.pop("id", None)
    if tag in ("style", "metadata", "title") or name in shapes:
        return []
    if tag == "use":
        shape = _attributes(shapes[own.pop("href")[1:]])
        del shape["id"]
        place = f"translate({own.pop('x', 0)} {own.pop('y', 0)})"
        moves = (own.get("transform"), place, shape.get("transform"))
        return [Element("path", shape | own | {"transform": " ".join(filter(None, moves))})]
    if name and tag in ("clipPath", "pattern"):
        own["id"] = prefix + name
    own = {key: value.replace("url(#", f"url(#{prefix}") for key, value in own.items()}
    children = [part for child in element for part in _plain(child, shapes, prefix)]
    if tag in ("g", "defs") and not own:
        return children
    found = Element(tag, own)
    found.text = element.text if tag in ("text", "tspan") else None
    found.extend(children)
    return [found]


def _attributes(element: Element) -> dict[str, str]:
    found = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    for rule in filter(None, found.pop("style", "").split(";")):
        key, _, value = rule.partition(":")
        found[key.strip()] = value.strip()
    if font := re.search(r"(\d00 )?([\d.]+)px", found.pop("font", "")):  # as matplotlib 3.9 writes it
        found |= {"font-size": font[2]} | ({"font-weight": font[1].strip()} if font[1] else {})
    for key in ("font-family", "white-space"):
        found.pop(key, None)
    if found.get("transform", "").startswith(("rotate(-0 ", "rotate(0 ")):
        del found["transform"]
    for key in _GEOMETRY:
        if key in found and "scale" not in found[key]:
            found[key] = " ".join(_DECIMAL.sub(lambda each: f"{float(each[0]):.1f}", found[key]).split())
    return found
