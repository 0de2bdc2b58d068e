"""Read users' files and tables as runs, labels and verdicts.

`data` is the way in. `files` finds and decodes the files, and `formats/` turns each into a `Sheet` of rows,
through `importers/` if another tool wrote it. `layout` decides what a sheet's columns mean, and `table`
passes its rows, one at a time, to `runs` and `labels`. `questions` then decides which question each column of
ratings answers. A rating is a rater's label or a judge's verdict.
"""

from judge_workbench.readers.columns import column_key
from judge_workbench.readers.data import Table, read_data, read_labels, read_stored_runs
from judge_workbench.readers.mapping import ReadOptions

__all__ = ["ReadOptions", "Table", "column_key", "read_data", "read_labels", "read_stored_runs"]
