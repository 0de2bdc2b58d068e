def failures() -> None:
    raise NotImplementedError
