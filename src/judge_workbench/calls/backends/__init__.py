"""One attempt at one request. `interface` says what a back end is, and `routing` picks one.

`litellm_backend` is the default. `direct` and `local` serve `--direct`, and load no litellm.
"""
