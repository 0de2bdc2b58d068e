def escalate() -> None:
    raise NotImplementedError
