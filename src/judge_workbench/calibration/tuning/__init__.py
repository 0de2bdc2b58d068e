"""Improve a judge on dev labels, and measure the change once on a sealed test."""
