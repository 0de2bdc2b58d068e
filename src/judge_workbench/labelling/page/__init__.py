"""The blind labelling page, and the loopback server behind it."""

from judge_workbench.labelling.page.server import serve

__all__ = ["serve"]
