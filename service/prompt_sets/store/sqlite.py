"""Prompt sets in one SQLite file. A write is one transaction, and is on disk before it returns."""

import json
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from lookalike.service.prompt_sets.store.records import (
    Change,
    NewImage,
    Snapshot,
    already_exists,
    check_room_for_a_set,
    check_set,
    no_such_example,
    no_such_set,
    thresholds_in_use,
)
from lookalike.service.schema.errors import StoreUnavailable
from lookalike.service.schema.messages import PromptSet, PromptSetSummary, StoredExample, StoredInteraction

_FORMAT_1 = (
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
_FORMAT_2 = (
    "ALTER TABLE sets ADD COLUMN thresholds TEXT NOT NULL DEFAULT '{}'",
    # An interaction is a row with a verb. Its `label` and `box` are those of its object.
    "ALTER TABLE examples ADD COLUMN verb TEXT",
    "ALTER TABLE examples ADD COLUMN person_box TEXT",
)
MIGRATIONS = (_FORMAT_1, _FORMAT_2)
"""What leads to each format from the one before."""
FORMAT_VERSION = len(MIGRATIONS)
"""Stored as the database's `user_version`."""

_COLUMNS = "id, image_sha256, label, box, negative, verb, person_box"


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
            for version, statements in enumerate(MIGRATIONS[found:], found + 1):
                for statement in (*statements, f"PRAGMA user_version = {version}"):
                    db.execute(statement)

    def check(self) -> None:
        with self._transaction() as db:
            db.execute("SELECT 1 FROM sets LIMIT 1")

    def write(self, name: str, change: Change) -> PromptSet:
        with self._transaction(write=True) as db:
            if change.replace:
                if not db.execute("SELECT 1 FROM sets WHERE name = ?", (name,)).fetchone():
                    check_room_for_a_set(db.execute("SELECT count(*) FROM sets").fetchone()[0])
                    db.execute("INSERT INTO sets (name, version, revision) VALUES (?, 0, '')", (name,))
                elif change.create_only:
                    raise already_exists(name)
                db.execute("DELETE FROM images WHERE set_name = ?", (name,))
                _put_thresholds(db, name, change.thresholds)
            _bump(db, name)
            for image in change.images:
                _put_image(db, name, image)
            return _read_checked(db, name)

    def put_thresholds(self, name: str, thresholds: Mapping[str, float]) -> PromptSet:
        with self._transaction(write=True) as db:
            _bump(db, name)
            _put_thresholds(db, name, thresholds)
            return _read_checked(db, name)

    def read(self, name: str) -> PromptSet:
        with self._transaction() as db:
            return _read(db, name)

    def summaries(self) -> list[PromptSetSummary]:
        with self._transaction() as db:
            rows = db.execute(
                """SELECT name, version, count(id) - count(verb), count(verb)
                FROM sets LEFT JOIN examples ON set_name = name GROUP BY name ORDER BY name"""
            )
            return [
                PromptSetSummary(name=name, version=version, example_count=examples, interaction_count=interactions)
                for name, version, examples, interactions in rows
            ]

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
            prompt_set = _read(db, name)
            prompt_set.thresholds = thresholds_in_use(prompt_set)
            _put_thresholds(db, name, prompt_set.thresholds)
            return prompt_set

    def revision(self, name: str) -> str:
        with self._transaction() as db:
            return _head(db, name)[1]

    def snapshot(self, name: str, *fingerprints: str) -> Snapshot:
        with self._transaction() as db:
            prompt_set = _read(db, name)
            embeddings = dict(
                db.execute(
                    """SELECT id, vector FROM examples JOIN embeddings ON example_id = id
                    WHERE set_name = ? AND fingerprint IN (SELECT value FROM json_each(?))""",
                    (name, json.dumps(fingerprints)),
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


def _head(db: sqlite3.Connection, name: str) -> tuple[int, str, str]:
    row = db.execute("SELECT version, revision, thresholds FROM sets WHERE name = ?", (name,)).fetchone()
    if row is None:
        raise no_such_set(name)
    return row


def _bump(db: sqlite3.Connection, name: str) -> None:
    version = _head(db, name)[0]
    db.execute("UPDATE sets SET version = ?, revision = ? WHERE name = ?", (version + 1, uuid.uuid4().hex, name))


def _read(db: sqlite3.Connection, name: str) -> PromptSet:
    version, _, thresholds = _head(db, name)
    prompt_set = PromptSet(name=name, version=version, examples=[], thresholds=json.loads(thresholds))
    for mark_id, sha256, label, box, negative, verb, person_box in db.execute(
        f"SELECT {_COLUMNS} FROM examples WHERE set_name = ? ORDER BY position", (name,)
    ):
        place = {"id": mark_id, "image_sha256": sha256}
        if verb is None:
            prompt_set.examples.append(StoredExample(**place, label=label, box=json.loads(box), negative=negative))
        else:
            boxes = {"person_box": json.loads(person_box), "object_box": json.loads(box)}
            prompt_set.interactions.append(StoredInteraction(**place, **boxes, verb=verb, object=label))
    return prompt_set


def _read_checked(db: sqlite3.Connection, name: str) -> PromptSet:
    prompt_set = _read(db, name)
    (image_bytes,) = db.execute("SELECT total(length(data)) FROM images WHERE set_name = ?", (name,)).fetchone()
    check_set(prompt_set, int(image_bytes))
    return prompt_set


def _put_image(db: sqlite3.Connection, name: str, image: NewImage) -> None:
    db.execute("INSERT OR IGNORE INTO images VALUES (?, ?, ?)", (name, image.sha256, image.data))
    examples = [(name, e.id, image.sha256, e.label, json.dumps(e.box), e.negative, None, None) for e in image.examples]
    interactions = [
        (name, i.id, image.sha256, i.object, json.dumps(i.object_box), False, i.verb, json.dumps(i.person_box))
        for i in image.interactions
    ]
    insert = f"INSERT INTO examples (set_name, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.executemany(insert, [*examples, *interactions])
    for fingerprint, embeddings in image.embeddings.items():
        _put_embeddings(db, fingerprint, embeddings)


def _put_thresholds(db: sqlite3.Connection, name: str, thresholds: Mapping[str, float]) -> None:
    db.execute("UPDATE sets SET thresholds = ? WHERE name = ?", (json.dumps(thresholds, sort_keys=True), name))


def _put_embeddings(db: sqlite3.Connection, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO embeddings SELECT id, ?, ? FROM examples WHERE id = ?",
        [(fingerprint, vector, example_id) for example_id, vector in embeddings.items()],
    )
