"""Named data sets: the public ones, which are downloaded and verified, and the bundled starter sets."""

from dataclasses import replace

from judge_workbench.datasets.converters import CONVERTERS
from judge_workbench.datasets.manifest import catalog, is_named, select
from judge_workbench.datasets.storage import fetch, missing
from judge_workbench.records import Dataset
from judge_workbench.records.slices import imply_tasks
from judge_workbench.version import __version__

__all__ = ["catalog", "is_downloaded", "is_named", "load"]


def load(name: str, *, offline: bool = False) -> Dataset:
    """The named set or part, with its scale, rubric and credit. It is downloaded first, unless `offline`."""
    selection = select(name)
    paths = fetch(selection, offline=offline)
    convert = CONVERTERS.get(selection.name) or CONVERTERS[selection.manifest.name]
    dataset = convert(paths)
    imply_tasks(dataset.runs)
    return replace(
        dataset,
        name=selection.name,
        scale=selection.scale,
        rubric=selection.rubric,
        credit=selection.credit,
        constructed=selection.manifest.constructed,
        version=selection.manifest.commit or __version__,
    )


def is_downloaded(name: str) -> bool:
    """Whether `load` needs no network: the set is bundled, or intact in the mirror or the cache."""
    return not missing(select(name))
