def gate() -> None:
    raise NotImplementedError
