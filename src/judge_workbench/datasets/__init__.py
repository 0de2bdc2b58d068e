"""Named data sets: the public ones, which are downloaded and verified, and the bundled starter sets."""

from judge_workbench.datasets.loading import is_downloaded, load
from judge_workbench.datasets.manifest import Manifest, Part, catalog, is_named

__all__ = ["Manifest", "Part", "catalog", "is_downloaded", "is_named", "load"]
