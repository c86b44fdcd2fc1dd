"""Which images are scored, and which give the examples."""

from pathlib import Path

from lookalike.datasets.labels import LabelledSet
from lookalike.datasets.sources import read_labels


def read_splits(
    data: Path, images: Path | None, support: Path | None, support_images: Path | None, holdout: float | None
) -> tuple[LabelledSet, LabelledSet]:
    """The support set and the test set, which share no image. Whoever uses an image checks it."""
    if holdout is not None:
        if support is not None:
            raise ValueError("--holdout takes its examples from the rest of the data: leave out --support")
        return read_labels(data, "train", images, decode=False).hold_out(holdout)
    test = read_labels(data, "test", images, decode=False)
    examples = read_labels(support or data, "train", support_images if support else images, decode=False).without(test)
    if not examples.images:
        raise ValueError(
            f"{data} has no images to take examples from but those being scored: name others with --support, "
            "or split it with --holdout 0.25"
        )
    return examples, test
