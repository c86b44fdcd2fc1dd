"""Users' values and mistakes, worded for an error message."""

from pydantic import BaseModel, ValidationError

MAX_QUOTED_CHARS = 80
MAX_REPORTED_FIELDS = 5


def quoted(value: object) -> str:
    """A caller's value, short enough for a message."""
    text = repr(value[: MAX_QUOTED_CHARS + 1] if isinstance(value, str | bytes | list) else value)
    return text if len(text) <= MAX_QUOTED_CHARS else text[:MAX_QUOTED_CHARS] + "..."


def field_path(parts: tuple[int | str, ...]) -> str:
    """Such as `examples[0].box`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")[
        :MAX_QUOTED_CHARS
    ]


def describe(error: ValidationError) -> str:
    """A validation failure as one line: `examples[0].box: what is wrong (got ...)`."""
    problems = []
    for problem in error.errors(include_url=False)[:MAX_REPORTED_FIELDS]:
        path = field_path(problem["loc"])
        text = problem["msg"].removeprefix("Value error, ")
        if path and _is_worth_quoting(problem["input"], problem["type"]):
            text += f" (got {quoted(problem['input'])})"
        problems.append(f"{path}: {text}" if path else text)
    if error.error_count() > MAX_REPORTED_FIELDS:
        problems.append(f"and {error.error_count() - MAX_REPORTED_FIELDS} more")
    return "; ".join(problems)


def _is_worth_quoting(value: object, error_type: str) -> bool:
    """A check of a record is handed all its fields, and its message names the ones that it means."""
    holds_records = any(isinstance(each, dict | BaseModel) for each in (value if isinstance(value, list) else [value]))
    return error_type.endswith("_type") or not (holds_records or error_type in ("missing", "too_long"))
