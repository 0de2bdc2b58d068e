"""The one path from a tree of spans to a run, which every importer of traces takes.

A source describes its records with `Names`, and gives `read_traces` a function that hands the spans and
scores of one document to `Traces`. `importers/langfuse.py` is an example.
"""

from judge_workbench.readers.importers.spans.conventions import Names, value_at
from judge_workbench.readers.importers.spans.span import Score, identifier, nanoseconds
from judge_workbench.readers.importers.spans.traces import Traces, read_traces

__all__ = ["Names", "Score", "Traces", "identifier", "nanoseconds", "read_traces", "value_at"]
