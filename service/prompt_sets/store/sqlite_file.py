"""Transactions on the SQLite store's file."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lookalike.service.prompt_sets.store.sqlite_formats import migrate
from lookalike.service.schema.errors import StoreUnavailable


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it holds users' photos
        self.write(migrate)

    @contextmanager
    def reading(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as db, db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")  # a deleted photo must not linger in the file
                db.execute(begin)
                yield db
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(f"the prompt set store {self._path.name} failed: {error}") from error

    def write[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self.reading("BEGIN IMMEDIATE") as db:
            return work(db)
