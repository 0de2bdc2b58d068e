"""Hold scored results against a policy."""
