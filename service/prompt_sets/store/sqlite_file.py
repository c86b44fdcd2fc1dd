"""Transactions on the SQLite store's file, also where its disk is full or read-only."""

import errno
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lookalike.service.prompt_sets.store.sqlite_formats import FORMAT_VERSION, migrate
from lookalike.service.schema.errors import StoreFull, StoreReadOnly, StoreUnavailable
from lookalike.service.settings import MIB

log = logging.getLogger(__name__)

RESERVE_BYTES = 16 * MIB
"""Even a deletion needs room for its journal. A file beside the store holds this much for when the disk is full."""


class SqliteFile:
    def __init__(self, path: Path) -> None:
        """The service also starts where it cannot write, since most of it needs no prompt set."""
        self._path, self._reserve = path, path.with_suffix(".reserve")
        self._is_current, self._writing = False, threading.Lock()
        try:
            self._bring_up_to_date()
        except (StoreFull, StoreReadOnly) as error:
            log.warning("%s: %s", path, error)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            self._bring_up_to_date()
        except (StoreFull, StoreReadOnly) as error:
            if not self._is_absent():
                raise type(error)(f"the store must be upgraded before it is read, and {error}") from error
        with self._transaction("BEGIN", self._path if self._is_current else ":memory:") as db:
            if not self._is_current:  # a store that could not be made has no sets
                migrate(db)
            yield db

    def write[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """On a full disk, `work` runs again with the reserve for its journal, in the pages that the file has free."""
        self._bring_up_to_date()
        with self._writing:
            self._fill_reserve()
            with suppress(StoreFull), self._transaction("BEGIN IMMEDIATE", self._path) as db:
                return work(db)
            try:
                with self._translated_errors():
                    self._reserve.unlink(missing_ok=True)
                with self._transaction("BEGIN IMMEDIATE", self._path) as db:
                    db.execute("PRAGMA max_page_count = 1")  # which SQLite raises to the present size
                    return work(db)
            finally:
                self._fill_reserve()

    def _bring_up_to_date(self) -> None:
        if self._is_current:
            return
        with self._translated_errors():
            if not self._path.exists():
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.touch(mode=0o600)  # it holds users' photos
        with self._transaction("BEGIN", self._path) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
        if version != FORMAT_VERSION:
            with self._transaction("BEGIN IMMEDIATE", self._path) as db:
                migrate(db)
        self._is_current = True

    def _is_absent(self) -> bool:
        try:
            return self._path.stat().st_size == 0
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def _fill_reserve(self) -> None:
        """As far as it can be. If the disk is at fault, the write says so."""
        with suppress(OSError), self._reserve.open("ab") as file:
            file.write(os.urandom(max(0, RESERVE_BYTES - file.tell())))  # zeros take no room on a disk that compresses

    @contextmanager
    def _transaction(self, begin: str, path: Path | str) -> Iterator[sqlite3.Connection]:
        with self._translated_errors(), closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db, db:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")  # a deleted photo must not linger in the file
            db.execute("PRAGMA temp_store = MEMORY")
            db.execute(begin)
            yield db

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            number, code = getattr(error, "errno", None), getattr(error, "sqlite_errorcode", 0) & 0xFF
            if number in (errno.ENOSPC, errno.EDQUOT) or code == sqlite3.SQLITE_FULL:
                raise StoreFull("the disk of the data directory is full; free some of it, or delete a set") from error
            if number in (errno.EROFS, errno.EACCES, errno.EPERM) or code == sqlite3.SQLITE_READONLY:
                raise StoreReadOnly(
                    "the data directory is read-only; change that, or use another --data-dir"
                ) from error
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreUnavailable(f"the prompt set store {self._path.name} failed: {cause}") from error
