"""Keywords as the flags of `shoal import` and `shoal export`."""
import os
from collections.abc import Mapping
from pathlib import Path

YES_OR_NO = {"--header", "--comments"}


def flag_of(keyword: str) -> str:
    """`from_` is --from, and `dry_run` is --dry-run."""
    return "--" + keyword.rstrip("_").replace("_", "-")


def path_of(path: str | os.PathLike[str]) -> str:
    """A path, spelled so that it cannot be taken for a flag or for the name of a table."""
    if not os.fspath(path):
        raise ValueError("the path is empty")
    if "://" in os.fspath(path):
        raise ValueError(f"{path} is a URL, and Shoal takes only the paths of files")
    text = str(Path(path).expanduser())
    return f"./{text}" if text.startswith(("-", "<")) else text


def words_of(flag: str, value: object) -> list[str]:
    if isinstance(value, bool) and flag in YES_OR_NO:
        return [f"{flag}={'yes' if value else 'no'}"]
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, Mapping):
        return [f"{flag}={key}:{item}" for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        if flag in ("--match-edges", "--ignore"):
            return [f"{flag}={','.join(map(str, value))}"]
        return [word for item in value for word in words_of(flag, item)]
    if isinstance(value, (str, int, float, os.PathLike)):
        return [f"{flag}={path_of(value) if isinstance(value, os.PathLike) else value}"]
    raise TypeError(f"the flag {flag} cannot be of type {type(value).__name__}; tables are passed "
                    f"as vertices= and edges=")


def words_of_all(keywords: Mapping[str, object]) -> list[str]:
    return [word for key, value in keywords.items() for word in words_of(flag_of(key), value)]
