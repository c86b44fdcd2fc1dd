"""Prompt sets in one SQLite file. A write is one transaction, and is on disk before it returns."""

import json
import sqlite3
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from lookalike.service.errors import StoreUnavailable
from lookalike.service.messages import PromptSet, PromptSetSummary, StoredExample
from lookalike.service.store.records import (
    NewImage,
    Snapshot,
    check_room_for_a_set,
    check_set,
    no_such_example,
    no_such_set,
)

FORMAT_VERSION = 1
"""Stored as the database's `user_version`."""

SCHEMA = (
    "CREATE TABLE sets (name TEXT PRIMARY KEY, version INTEGER NOT NULL, revision TEXT NOT NULL)",
    """CREATE TABLE images (
        set_name TEXT NOT NULL REFERENCES sets ON DELETE CASCADE, sha256 TEXT NOT NULL, data BLOB NOT NULL,
        PRIMARY KEY (set_name, sha256))""",
    """CREATE TABLE examples (
        position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, set_name TEXT NOT NULL, image_sha256 TEXT NOT NULL,
        label TEXT NOT NULL, box TEXT NOT NULL, negative INTEGER NOT NULL,
        FOREIGN KEY (set_name, image_sha256) REFERENCES images ON DELETE CASCADE)""",
    "CREATE INDEX examples_by_image ON examples (set_name, image_sha256)",
    """CREATE TABLE embeddings (
        example_id TEXT NOT NULL REFERENCES examples (id) ON DELETE CASCADE, fingerprint TEXT NOT NULL,
        vector BLOB NOT NULL, PRIMARY KEY (example_id, fingerprint))""",
)


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it holds users' photos
        with self._transaction(write=True) as db:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT_VERSION:
                raise StoreUnavailable(
                    f"{path} has format {found}, and this release reads up to {FORMAT_VERSION}: upgrade Lookalike"
                )
            if found == 0:
                for statement in (*SCHEMA, f"PRAGMA user_version = {FORMAT_VERSION}"):
                    db.execute(statement)

    def check(self) -> None:
        with self._transaction() as db:
            db.execute("SELECT 1 FROM sets LIMIT 1")

    def write(self, name: str, images: Sequence[NewImage], fingerprint: str, *, replace: bool) -> PromptSet:
        with self._transaction(write=True) as db:
            if replace:
                if not db.execute("SELECT 1 FROM sets WHERE name = ?", (name,)).fetchone():
                    check_room_for_a_set(db.execute("SELECT count(*) FROM sets").fetchone()[0])
                    db.execute("INSERT INTO sets VALUES (?, 0, '')", (name,))
                db.execute("DELETE FROM images WHERE set_name = ?", (name,))
            _bump(db, name)
            for data, examples, embeddings in images:
                db.execute("INSERT OR IGNORE INTO images VALUES (?, ?, ?)", (name, examples[0].image_sha256, data))
                db.executemany(
                    "INSERT INTO examples VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    [(e.id, name, e.image_sha256, e.label, json.dumps(e.box), e.negative) for e in examples],
                )
                _put_embeddings(db, fingerprint, {e.id: blob for e, blob in zip(examples, embeddings, strict=True)})
            prompt_set = _read(db, name)
            (image_bytes,) = db.execute("SELECT total(length(data)) FROM images WHERE set_name = ?", (name,)).fetchone()
            check_set(name, prompt_set.examples, int(image_bytes))
            return prompt_set

    def read(self, name: str) -> PromptSet:
        with self._transaction() as db:
            return _read(db, name)

    def summaries(self) -> list[PromptSetSummary]:
        with self._transaction() as db:
            rows = db.execute(
                "SELECT name, version, (SELECT count(*) FROM examples WHERE set_name = name) FROM sets ORDER BY name"
            )
            return [PromptSetSummary(name=name, version=version, example_count=count) for name, version, count in rows]

    def delete(self, name: str) -> None:
        with self._transaction(write=True) as db:
            if not db.execute("DELETE FROM sets WHERE name = ?", (name,)).rowcount:
                raise no_such_set(name)

    def delete_example(self, name: str, example_id: str) -> PromptSet:
        with self._transaction(write=True) as db:
            _bump(db, name)
            if not db.execute("DELETE FROM examples WHERE set_name = ? AND id = ?", (name, example_id)).rowcount:
                raise no_such_example(name, example_id)
            db.execute(
                """DELETE FROM images WHERE set_name = :name
                AND sha256 NOT IN (SELECT image_sha256 FROM examples WHERE set_name = :name)""",
                {"name": name},
            )
            return _read(db, name)

    def revision(self, name: str) -> str:
        with self._transaction() as db:
            return _head(db, name)[1]

    def snapshot(self, name: str, fingerprint: str) -> Snapshot:
        with self._transaction() as db:
            prompt_set = _read(db, name)
            embeddings = dict(
                db.execute(
                    """SELECT id, vector FROM examples JOIN embeddings ON example_id = id
                    WHERE set_name = ? AND fingerprint = ?""",
                    (name, fingerprint),
                )
            )
            return Snapshot(prompt_set, _head(db, name)[1], embeddings)

    def image(self, name: str, sha256: str) -> bytes | None:
        with self._transaction() as db:
            row = db.execute("SELECT data FROM images WHERE set_name = ? AND sha256 = ?", (name, sha256)).fetchone()
            return row[0] if row else None

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        with self._transaction(write=True) as db:
            _put_embeddings(db, fingerprint, embeddings)

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as db, db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")  # a deleted photo must not linger in the file
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield db
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(f"the prompt set store {self._path.name} failed: {error}") from error


def _head(db: sqlite3.Connection, name: str) -> tuple[int, str]:
    row = db.execute("SELECT version, revision FROM sets WHERE name = ?", (name,)).fetchone()
    if row is None:
        raise no_such_set(name)
    return row


def _bump(db: sqlite3.Connection, name: str) -> None:
    version, _ = _head(db, name)
    db.execute("UPDATE sets SET version = ?, revision = ? WHERE name = ?", (version + 1, uuid.uuid4().hex, name))


def _read(db: sqlite3.Connection, name: str) -> PromptSet:
    rows = db.execute(
        "SELECT id, label, box, negative, image_sha256 FROM examples WHERE set_name = ? ORDER BY position", (name,)
    )
    examples = [
        StoredExample(id=example_id, label=label, box=json.loads(box), negative=negative, image_sha256=sha256)
        for example_id, label, box, negative, sha256 in rows
    ]
    return PromptSet(name=name, version=_head(db, name)[0], examples=examples)


def _put_embeddings(db: sqlite3.Connection, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO embeddings SELECT id, ?, ? FROM examples WHERE id = ?",
        [(fingerprint, vector, example_id) for example_id, vector in embeddings.items()],
    )
