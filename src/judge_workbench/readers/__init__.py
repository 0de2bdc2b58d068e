"""Users' files and tables, as records.

`formats/` turns a file into a `Sheet` of rows, with one module a format, and `importers/` does so for other
tools' files. A `Layout` says what a sheet's columns mean, and the modules beside it turn rows into runs,
labels and verdicts. Rows pass through one at a time.
"""

from judge_workbench.readers.columns import column_key
from judge_workbench.readers.data import Table, read_data, read_labels, read_stored_runs
from judge_workbench.readers.mapping import ReadOptions

__all__ = ["ReadOptions", "Table", "column_key", "read_data", "read_labels", "read_stored_runs"]
