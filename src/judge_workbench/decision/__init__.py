"""Policies, gates, the evaluation report and its validator, and the failure corpus."""
