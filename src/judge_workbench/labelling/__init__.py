"""Choosing the runs that people label, and collecting their labels."""
