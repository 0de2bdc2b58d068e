"""The blind labelling page, and the loopback server behind it."""
