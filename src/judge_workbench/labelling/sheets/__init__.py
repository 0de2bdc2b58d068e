"""Drawn runs as a file for a rater to fill in, and the filled file as labels."""
