"""The folder that `lookalike label` writes, with its record of results and of which files in it are its own.

The record is SQLite, so a run that is killed loses only the images in progress.
"""

import hashlib
import logging
import shutil
import sqlite3
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from lookalike.datasets.predictions import Files
from lookalike.service.schema.messages import DetectResponse, Interaction
from lookalike.whole_files import unwinding_on_sigterm, whole_file

log = logging.getLogger(__name__)

STATE_FOLDER = ".lookalike"
SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;  -- keeps a second run out, and lets WAL work on a network drive
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS results (sha256 TEXT, prompt TEXT, reply TEXT, PRIMARY KEY (sha256, prompt));
CREATE TABLE IF NOT EXISTS label_files (path TEXT, sha256 TEXT, PRIMARY KEY (path, sha256));
CREATE TABLE IF NOT EXISTS copies (path TEXT PRIMARY KEY, source_sha256 TEXT, size INTEGER);
COMMIT;
"""


class Result(DetectResponse):
    interactions: list[Interaction] = Field(default=[])
    reviewed: bool = False
    """Whether the prompt set has the image as a complete one."""


class OutputFolder:
    """Paths are below the folder, and `prompt` stands for all but the image that decides a result."""

    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        self._folder, self._overwrite = folder, overwrite
        state = folder / STATE_FOLDER
        state.mkdir(parents=True, exist_ok=True)
        self._scratch, self._staged = state / "partial", state / "staged"
        self._swapping = state / "swapping"
        self._aside = folder / "set-aside" / datetime.now().strftime("%Y-%m-%d-%H%M%S.%f")
        self._db = sqlite3.connect(state / "record.sqlite3", timeout=0, isolation_level=None)
        try:
            self._db.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            self._db.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise OSError(f"another run is writing to {folder}") from None
            raise OSError(f"the record in {state} cannot be opened ({error}); name another --output") from None
        self._clear_scratch()  # of a run that was killed

    def close(self) -> None:
        self._db.close()

    def result(self, sha256: str, prompt: str) -> Result | None:
        row = self._db.execute("SELECT reply FROM results WHERE sha256 = ? AND prompt = ?", (sha256, prompt)).fetchone()
        return row and Result.model_validate_json(row[0], extra="ignore")

    def keep_result(self, sha256: str, prompt: str, result: Result) -> None:
        self._db.execute("REPLACE INTO results VALUES (?, ?, ?)", (sha256, prompt, result.model_dump_json()))

    def forget_other_prompts(self, prompt: str) -> None:
        self._db.execute("DELETE FROM results WHERE prompt != ?", (prompt,))

    def wrote(self, path: str) -> bool:
        """Whether an earlier run wrote this label file and it is still there, or was stopped while replacing it."""
        return bool(self._digests(path)) and ((self._folder / path).exists() or self._swapping.exists())

    def check_free(self, label_paths: Iterable[str], copy_paths: Iterable[str] = ()) -> None:
        """Refuse to go on if someone's own work is at one of the paths."""
        if taken := [path for path in copy_paths if (self._folder / path).exists() and not self._copy(path)]:
            raise FileExistsError(
                f"{self._listed(taken)} is in the way, and images are never overwritten: "
                "name another --output, or pass --no-images"
            )
        if not self._overwrite and (taken := [path for path in label_paths if self._is_someones(path)]):
            raise FileExistsError(
                f"{self._listed(taken)} was not written by Lookalike, or has been edited since: "
                "name another --output, or pass --overwrite to replace it"
            )

    def write_drawing(self, path: str, data: bytes) -> None:
        with whole_file(self._folder / path, self._scratch) as file:
            digest = _write(file, [data])
            self.check_free([path])
            self._claim(path, digest)
        self._disown_others(path, digest)

    def replace_labels(self, files: Files, drawings: Collection[str], copies: Collection[str] | None) -> None:
        """Also sets aside all that earlier runs wrote but `drawings` and `copies`. With None, copies are left alone.

        A class's id may differ between runs, so the folder never holds label files of two, wherever this is stopped.
        """
        with unwinding_on_sigterm():
            try:
                digests = self._stage(files)
                self.check_free(digests)
                for path, digest in digests.items():
                    self._claim(path, digest)
                # The files that a reader starts from go first and come back last, so no part passes for the whole.
                self._swapping.touch()
                for path in digests:
                    (self._folder / path).unlink(missing_ok=True)
                self._keep_only({*digests, *drawings}, copies)
                for index, (path, digest) in reversed(list(enumerate(digests.items()))):
                    (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (self._staged / str(index)).replace(self._folder / path)
                    self._disown_others(path, digest)
                self._swapping.unlink()
            finally:
                self._clear_scratch()

    def has_copy(self, path: str, source_sha256: str) -> bool:
        file = self._folder / path
        return file.exists() and self._copy(path) == (source_sha256, file.stat().st_size)

    def write_copy(self, path: str, source_sha256: str, data: bytes) -> None:
        self._set_aside(path)
        self._db.execute("REPLACE INTO copies VALUES (?, ?, ?)", (path, source_sha256, len(data)))
        with whole_file(self._folder / path, self._scratch) as file:
            file.write(data)

    def _stage(self, files: Files) -> dict[str, str]:
        """Gives the digest of each path's content, which is in a file named by its position."""
        self._staged.mkdir()
        digests = {}
        for index, (path, pieces) in enumerate(files):
            with (self._staged / str(index)).open("wb") as file:
                # A file's name need not be UTF-8.
                digests[path] = _write(file, (piece.encode(errors="backslashreplace") for piece in pieces))
        return digests

    def _clear_scratch(self) -> None:
        self._scratch.unlink(missing_ok=True)
        if self._staged.exists():
            shutil.rmtree(self._staged)

    def _claim(self, path: str, digest: str) -> None:
        """Both the old content and the new count as ours until the file has been replaced."""
        self._db.execute("REPLACE INTO label_files VALUES (?, ?)", (path, digest))

    def _disown_others(self, path: str, digest: str) -> None:
        self._db.execute("DELETE FROM label_files WHERE path = ? AND sha256 != ?", (path, digest))

    def _keep_only(self, label_paths: Collection[str], copy_paths: Collection[str] | None) -> None:
        for table, kept in (("label_files", label_paths), ("copies", copy_paths)):
            for (path,) in self._db.execute(f"SELECT DISTINCT path FROM {table}").fetchall():
                if kept is not None and path not in kept:
                    self._set_aside(path)
                    self._db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
        if self._aside.exists():
            log.info("Files of an earlier run that no longer apply are now in %s", self._aside)

    def _set_aside(self, path: str) -> None:
        """Not deleted: the original may be gone, and a label file may have been edited."""
        if (self._folder / path).exists():
            (self._aside / path).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / path).rename(self._aside / path)

    def _is_someones(self, path: str) -> bool:
        if not (self._folder / path).exists():
            return False
        with (self._folder / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() not in self._digests(path)

    def _digests(self, path: str) -> list[str]:
        return [digest for (digest,) in self._db.execute("SELECT sha256 FROM label_files WHERE path = ?", (path,))]

    def _copy(self, path: str) -> tuple[str, int] | None:
        return self._db.execute("SELECT source_sha256, size FROM copies WHERE path = ?", (path,)).fetchone()

    def _listed(self, paths: list[str]) -> str:
        return f"{self._folder / paths[0]}" + (f", like {len(paths) - 1:,} more," if len(paths) > 1 else "")


def _write(file: BinaryIO, pieces: Iterable[bytes]) -> str:
    """Gives their digest."""
    digest = hashlib.sha256()
    for piece in pieces:
        file.write(piece)
        digest.update(piece)
    return digest.hexdigest()
