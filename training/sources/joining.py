"""Photos from one repository, with labels from another."""

from pathlib import PurePosixPath

from lookalike.datasets.image_files import IMAGE_SUFFIXES
from lookalike.training.sources.repository import Commit


class Joined:
    """Reads as one commit. Label files that came with the photos are hidden, as are those of other splits."""

    def __init__(self, photos: Commit, labels: Commit, folders: list[str]) -> None:
        self.files = {path: photos for path in photos.files if path.suffix.lower() in IMAGE_SUFFIXES}
        self.files |= {
            path: labels
            for path in labels.files
            if path.suffix.lower() not in IMAGE_SUFFIXES and any(map(path.is_relative_to, folders))
        }
        self._labels = labels

    def read(self, path: PurePosixPath) -> bytes:
        return self.files.get(path, self._labels).read(path)
