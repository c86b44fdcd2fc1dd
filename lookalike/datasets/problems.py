"""Telling users what is wrong with their files: the file, the place in it and the cause."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml
from pydantic import ValidationError

from lookalike.quoting import describe, quoted

MAX_LISTED = 10


class FileError(ValueError):
    pass


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Put `place`, a file or a line of one, before whatever parsing it raises."""
    try:
        yield
    except ValidationError as error:
        raise FileError(f"{place}: {describe(error)}") from error
    except UnicodeDecodeError as error:
        raise FileError(f"{place} is not UTF-8 text (at byte {error.start}): save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise FileError(f"{place} is not valid JSON: {_json_fault(error)}") from error
    except RecursionError:
        raise FileError(f"{place} is nested too deeply to be read") from None
    except (ValueError, yaml.YAMLError) as error:
        raise FileError(f"{place}: {' '.join(str(error).split())}") from error


def _json_fault(error: json.JSONDecodeError) -> str:
    if not (text := error.doc.rstrip()):
        return "it is empty"
    if error.pos >= len(text) or error.msg.startswith("Unterminated"):
        return "it ends too soon, as after a download or a save that was cut short"
    line = f"line {error.lineno}, " if "\n" in text else ""
    cause = error.msg.removesuffix(" at")
    return f"{cause[0].lower()}{cause[1:]} at {line}column {error.colno}, before {quoted(text[error.pos :][:20])}"


def read_each[T](files: Iterable[Path], read: Callable[[Path], T]) -> list[T]:
    """Raises one error for all the files that fail."""
    results, problems = [], []
    for file in files:
        try:
            results.append(read(file))
        except FileError as error:
            problems.append(str(error))
    raise_together(problems)
    return results


def raise_together(problems: Sequence[str]) -> None:
    """One error for all, so that a data set is not repaired one run at a time."""
    if problems:
        more = [f"and {len(problems) - MAX_LISTED} more"] if len(problems) > MAX_LISTED else []
        raise FileError("; ".join([*problems[:MAX_LISTED], *more]))
