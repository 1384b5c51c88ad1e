"""Every error that ragmeter raises on purpose. The command prints one and exits with its code."""

from importlib import import_module
from os import PathLike
from types import ModuleType


class RagmeterError(Exception):
    """A problem that the user can fix, told in one message."""

    exit_code = 2


class InputError(RagmeterError):
    """Bad input, a bad config or an edited run: the file, the place in it, and the cause."""

    def __init__(self, path: str | PathLike[str], place: str | None, cause: str) -> None:
        super().__init__(path, place, cause)
        self.path, self.place, self.cause = path, place, cause

    def __str__(self) -> str:
        where = f"{self.path}, {self.place}" if self.place else str(self.path)
        return f"{where}: {self.cause}"


class UnavailableError(RagmeterError):
    """A model or an extra cannot be had. The message says how to get it."""


class StoppedError(RagmeterError):
    """The work ended early: a limit, a budget, a signal, a dead target or a full disk."""

    exit_code = 3


class CallError(RagmeterError):
    """One call to a target or a provider failed.

    `raw` is whatever came back. `retryable` says that the same request could succeed later, and
    `retry_after_s` how long the server asked us to wait. `status` is that of an HTTP error.
    `lasting` says that other requests will fail alike, as with a wrong key or an empty account.
    """

    exit_code = 3
    status: int | None = None
    lasting = False

    def __init__(
        self,
        message: str,
        *,
        raw: object = None,
        retryable: bool = False,
        retry_after_s: float | None = None,
    ) -> None:
        super().__init__(message)
        self.raw, self.retryable, self.retry_after_s = raw, retryable, retry_after_s


def describe(error: BaseException) -> str:
    """Return an exception as one message, with its type unless it is one of ours."""
    if isinstance(error, RagmeterError):
        return str(error)
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UnavailableError(
            f"{purpose} needs {module.partition('.')[0]}. Install the extra from ragmeter's "
            f'folder: pip install ".[{extra}]"'
        ) from error
