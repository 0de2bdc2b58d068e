"""The evaluation report: evidence that the tool fills in, a decision that people do, and its validator."""
