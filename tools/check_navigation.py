"""Fail unless the site's navigation lists every page of docs/ once. Zensical checks only links."""

import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]


def pages_in(entry: str | list | dict) -> Iterator[str]:
    if isinstance(entry, str):
        yield entry
    else:
        for part in entry.values() if isinstance(entry, dict) else entry:
            yield from pages_in(part)


if __name__ == "__main__":
    listed = Counter(pages_in(tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]))
    written = Counter(page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md"))
    problems = [f"Add {page} to `nav` in zensical.toml." for page in sorted(written - listed)]
    problems += [f"`nav` in zensical.toml has {page} twice, or it is no page." for page in listed - written]
    sys.exit("\n".join(problems) or None)
