def label() -> None:
    raise NotImplementedError
