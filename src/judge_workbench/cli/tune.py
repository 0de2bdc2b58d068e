def tune() -> None:
    raise NotImplementedError
