"""An exception for each kind of error."""
import re
from importlib import import_module
from typing import Any, NoReturn


class Error(Exception):
    """Anything that Shoal refuses or fails to do. The database stays usable."""
    __module__ = "shoal"
    kind = ""


class SyntaxError(Error):
    """A statement does not parse, or a flag is misused."""
    __module__ = "shoal"
    kind = "syntax"


class InvalidError(Error):
    """The language or the data forbid it."""
    __module__ = "shoal"
    kind = "invalid"


class UnsupportedError(Error):
    """It is valid, but Shoal cannot do it."""
    __module__ = "shoal"
    kind = "unsupported"


class LimitError(Error):
    """It ran out of memory or time, passed another limit, or was cancelled."""
    __module__ = "shoal"
    kind = "limit"


class IOError(Error, OSError):
    """A file could not be read or written."""
    __module__ = "shoal"
    kind = "io"


class InternalError(Error):
    """A fault of Shoal's."""
    __module__ = "shoal"
    kind = "internal"


class ShoalWarning(UserWarning):
    """What the `shoal` command prints as a warning."""
    __module__ = "shoal"


KINDS = {each.kind: each for each in (SyntaxError, InvalidError, UnsupportedError, LimitError,
                                      IOError, InternalError)}


def raise_error(kind: str, message: bytes) -> NoReturn:
    """For the extension. A message may quote a file that is not UTF-8."""
    error = KINDS[kind](message.decode(errors="replace"))
    if re.search(r"(^|\s)--[a-z]", str(error)):
        error.add_note('In Python, flags are keywords: '
                       '--from a --to-label b is from_="a", to_label="b".')
    if "scripts/add_parquet" in str(error):
        error.add_note("In Python, it is enough to install pyarrow.")
    raise error


def require(package: str, purpose: str) -> Any:
    """Imports a package that Shoal can do without."""
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ModuleNotFoundError(f"{purpose} needs {package}; install it with pip or conda",
                                  name=package) from None
