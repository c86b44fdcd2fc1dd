"""What to tell a user who lacks an optional package."""

BY_MODULE = {"av": "video", "open_clip": "clip", "tensorrt": "tensorrt", "cuda": "gpu"}


def missing_extra(error: ModuleNotFoundError, otherwise: str) -> str:
    """`otherwise` is the extra that has any module but those of `BY_MODULE`."""
    extra = BY_MODULE.get(str(error.name), otherwise)
    return f"{error}, which the {extra} extra has. In the clone, start with: uv run --extra {extra} lookalike"
