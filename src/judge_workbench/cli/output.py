"""Results to standard output, notices and errors to standard error, and the exit code."""

import errno
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn, TextIO, TypeVar

import typer

from judge_workbench.errors import BatchPending, InputError, RunStopped, WriteError, naming_flags, printable

if TYPE_CHECKING:
    from judge_workbench.api.results import Result
    from judge_workbench.records.record import Record
    from judge_workbench.report.blocks import Block

Data = TypeVar("Data")

BAD_INPUT = 2
BROKE = 4
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


class _Stream(io.TextIOWrapper):
    """A standard stream that keeps its first failure and drops the rest, so that the work still finishes."""

    failure: OSError | None = None

    def __init__(self, stream: TextIO | None) -> None:
        # Python has no stream for a closed descriptor. Writing to this one fails as that would.
        self._stream = stream or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
        # Under an ASCII locale a character such as ≥ is escaped, and doesn't crash the command.
        super().__init__(
            self._stream.buffer,
            self._stream.encoding,
            "backslashreplace",
            line_buffering=bool(self._stream.line_buffering or getattr(stream, "write_through", False)),
        )

    def write(self, text: str) -> int:
        with self._keeping_failure():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._keeping_failure():
            super().flush()

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())


@contextmanager
def standard_streams() -> Iterator[None]:
    """For the whole process. Results that didn't all reach standard output end it with an error."""
    results = sys.stdout = _Stream(sys.stdout)
    sys.stderr = _Stream(sys.stderr)
    try:
        yield
    finally:
        results.flush()
        # A reader such as `head` that closes the pipe has all that it wants.
        if (failure := results.failure) and not isinstance(failure, BrokenPipeError):
            print(f"Error: {WriteError('standard output', failure)}", file=sys.stderr)
            sys.exit(BROKE)


@contextmanager
def reporting(as_json: bool = False) -> Iterator[None]:
    """Show the package's notices, and turn any error into a message and an exit code."""
    log, handler = logging.getLogger("judge_workbench"), _Notices()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with naming_flags():
            yield
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except BatchPending as pending:
        if as_json:
            print(json.dumps(pending.status, indent=2))
        print(printable(str(pending)), file=sys.stderr)
        raise typer.Exit(BROKE) from None
    except RunStopped as error:
        if error.partial is not None:
            show_result(error.partial, as_json)
        _fail(str(error), BROKE)
    except KeyboardInterrupt:
        _fail("Interrupted. Finished answers are cached, so the same command resumes.", BROKE)
    except Exception as error:
        _fail(_unforeseen(error), BROKE)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _unforeseen(error: Exception) -> str:
    import traceback

    from judge_workbench.calls.secrets import redact

    if os.environ.get("JUDGE_DEBUG"):
        return redact(traceback.format_exc())
    if isinstance(error, OSError) and (error.filename or error.errno in _NO_ROOM):
        # Our own writes are named as they fail. This is a read, or a library's own file.
        place = error.filename or "A library's temporary or cache file"
        return f"{place}: {error.strerror}. Check the path, its permissions and the free space."
    return (
        f"This is a bug in judge-workbench: {redact(repr(error))}. Set JUDGE_DEBUG=1 for the "
        "traceback, and report it."
    )


def show_result(result: "Result[Record]", as_json: bool, *, everything: bool = False) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        result.show(everything=everything)


def show(data: Data, layout: Callable[[Data], list["Block"]], as_json: bool) -> None:
    """Print a record, or a list of them, as JSON or as `layout` has it."""
    if as_json:
        print(json.dumps(data, indent=2, allow_nan=False, default=lambda record: record.to_dict()))
    else:
        from judge_workbench.report.draw import print_blocks

        print_blocks(layout(data))


def _fail(message: str, code: int) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise typer.Exit(code)
