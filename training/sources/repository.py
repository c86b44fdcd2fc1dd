"""Reading single files of one commit, with no checkout."""

import os
import subprocess
from pathlib import Path, PurePosixPath

from lookalike.datasets.problems import FileError

GITHUB = "https://github.com"
LARGEST_FILE = 4 * 2**20
"""Files of this size or more count as absent, so that a clone without large files gives the same sample."""


class Commit:
    def __init__(self, clone: Path, commit: str) -> None:
        self._clone = clone
        entries = (entry.split("\t", 1) for entry in _git(clone, "ls-tree", "-rlz", commit).decode().split("\0")[:-1])
        described = ((path, *about.split()[2:]) for about, path in entries)
        self.files = {
            PurePosixPath(path): blob for path, blob, size in described if size.isdigit() and int(size) < LARGEST_FILE
        }

    def read(self, path: PurePosixPath) -> bytes:
        if path not in self.files:
            raise FileError(f"the commit has no {path} of under {LARGEST_FILE} bytes")
        return _git(self._clone, "cat-file", "blob", self.files[path])


def open_commit(repository: str, commit: str, clones: Path | None, host: str, scratch: Path) -> Commit:
    """From a folder of clones, or else downloaded to below `scratch`."""
    if clones and (clones / repository).exists():
        return Commit(clones / repository, commit)
    (folder := scratch / commit).mkdir(exist_ok=True)
    _git(folder, "init", "--bare")
    _git(folder, "fetch", "--depth=1", f"{host}/{repository}", commit)
    return Commit(folder, commit)


def _git(clone: Path, *arguments: str) -> bytes:
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, env=environment)
    if done.returncode:
        raise FileError(f"git {' '.join(arguments)}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
