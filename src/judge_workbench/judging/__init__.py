"""Judges of every kind, and the way from a rubric and a run to a prompt, a reply and a verdict."""
