"""Prompt sets in one SQLite file. A write is one transaction, and is on disk before it returns."""

import hashlib
import json
import logging
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from sqlite3 import Connection

from lookalike.service.prompt_sets.store import rules
from lookalike.service.prompt_sets.store.records import MARK_LISTS, Change, Head, Snapshot, no_such_draft, no_such_set
from lookalike.service.prompt_sets.store.sqlite_file import SqliteFile
from lookalike.service.schema.errors import StoreFull
from lookalike.service.schema.messages import PromptSet, PromptSetSummary

log = logging.getLogger(__name__)

EVERY_NAME = ""
"""In the table `deleted`, the row that stands for the names that are no longer listed."""
MARKS_PER_STEP = 200
_EXPIRED = "SELECT key FROM sets WHERE name IS NULL AND expires_at <= :now"
_PURGE = f"DELETE FROM sets WHERE key IN ({_EXPIRED})"
_PURGE_STEPS = (
    f"DELETE FROM marks WHERE rowid IN (SELECT rowid FROM marks WHERE set_key IN ({_EXPIRED}) LIMIT {MARKS_PER_STEP})",
    f"""DELETE FROM images WHERE rowid =
    (SELECT rowid FROM images WHERE set_key IN ({_EXPIRED}) ORDER BY length(data) LIMIT 1)""",
    _PURGE,
)


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._file = SqliteFile(path)

    def check(self) -> None:
        with self._file.reading() as db:
            db.execute("SELECT 1 FROM sets LIMIT 1")

    def write(self, name: str, change: Change) -> PromptSet:
        def work(db: Connection) -> PromptSet:
            if change.replace:
                return _replace(db, name, _draft_key(name, _insert_draft(db, name)), change)
            key = _key(db, name)
            head = _head(db, key, name)
            rules.check_conditions(name, head.prompt_set.version, change)
            return _save(db, key, head, change)

        return self._write(work)

    def read(self, name: str) -> PromptSet:
        with self._file.reading() as db:
            return _read(db, _key(db, name), name)

    def summaries(self) -> list[PromptSetSummary]:
        with self._file.reading() as db:
            rows = db.execute(
                """SELECT name, version, total(kind = 'examples'), total(kind = 'interactions')
                FROM sets LEFT JOIN marks ON set_key = key WHERE name IS NOT NULL GROUP BY name ORDER BY name"""
            )
            return [
                PromptSetSummary(name=name, version=version, example_count=examples, interaction_count=interactions)
                for name, version, examples, interactions in rows
            ]

    def delete(self, name: str) -> None:
        def work(db: Connection) -> None:
            # It becomes a draft that has expired, which takes next to no room in the journal.
            query = "UPDATE sets SET name = NULL, expires_at = 0 WHERE key = ? RETURNING version"
            (version,) = db.execute(query, (_key(db, name),)).fetchone()
            db.execute("REPLACE INTO deleted VALUES (?, ?)", (_digest(name), version))
            names, highest = db.execute("SELECT count(*), max(version) FROM deleted").fetchone()
            if names > rules.MAX_DELETED_NAMES:
                db.execute("DELETE FROM deleted")
                db.execute("INSERT INTO deleted VALUES (?, ?)", (EVERY_NAME, highest))

        self._file.write(work)
        self._purge()

    def revision(self, name: str) -> str:
        with self._file.reading() as db:
            return _revision(db, _key(db, name))

    def snapshot(self, name: str, *fingerprints: str) -> Snapshot:
        with self._file.reading() as db:
            key = _key(db, name)
            embeddings = db.execute(
                """SELECT id, vector FROM marks JOIN embeddings ON mark_id = id
                WHERE set_key = ? AND fingerprint IN (SELECT value FROM json_each(?))""",
                (key, json.dumps(fingerprints)),
            )
            return Snapshot(_read(db, key, name), _revision(db, key), dict(embeddings))

    def image(self, name: str, sha256: str) -> bytes | None:
        with self._file.reading() as db:
            query = "SELECT data FROM sets JOIN images ON set_key = key WHERE name = ? AND sha256 = ?"
            row = db.execute(query, (name, sha256)).fetchone()
            return row[0] if row else None

    def put_embeddings(self, name: str, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
        self._write(lambda db: _put_embeddings(db, fingerprint, embeddings))

    def create_draft(self, name: str) -> str:
        def work(db: Connection) -> str:
            query = "SELECT count(*) FROM sets WHERE name IS NULL AND expires_at > ?"
            rules.check_room_for_a_draft(db.execute(query, (time.time(),)).fetchone()[0])
            return _insert_draft(db, name)

        return self._write(work)

    def write_draft(self, name: str, draft_id: str, change: Change) -> PromptSet:
        def work(db: Connection) -> PromptSet:
            key = _renewed_draft(db, name, draft_id)
            return _save(db, key, _head(db, key, name), change)

        return self._write(work)

    def commit_draft(self, name: str, draft_id: str, change: Change) -> PromptSet:
        return self._write(lambda db: _replace(db, name, _renewed_draft(db, name, draft_id), change))

    def delete_draft(self, name: str, draft_id: str) -> None:
        query = "UPDATE sets SET expires_at = 0 WHERE key = ?"
        self._file.write(lambda db: db.execute(query, (_renewed_draft(db, name, draft_id),)))
        self._purge()

    def _write[T](self, work: Callable[[Connection], T]) -> T:
        self._purge()
        return self._file.write(work)

    def _purge(self) -> None:
        """Deletes the drafts that have expired. Their journal is as large as they are, so on a full disk, in steps."""

        def deletes(query: str) -> bool:
            return self._file.write(lambda db: db.execute(query, {"now": time.time()}).rowcount > 0)

        try:
            deletes(_PURGE)
        except StoreFull:
            try:
                while any(map(deletes, _PURGE_STEPS)):
                    pass
            except StoreFull:
                log.warning("The disk is too full to erase all of a deleted prompt set; a later write will")


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def _key(db: Connection, name: str) -> str:
    if (row := db.execute("SELECT key FROM sets WHERE name = ?", (name,)).fetchone()) is None:
        raise no_such_set(name)
    return row[0]


def _revision(db: Connection, key: str) -> str:
    return db.execute("SELECT revision FROM sets WHERE key = ?", (key,)).fetchone()[0]


def _draft_key(name: str, draft_id: str) -> str:
    """The key of a set from before format 3 is its name, which has no slash."""
    return f"{_digest(name)[:16]}/{draft_id}"


def _insert_draft(db: Connection, name: str) -> str:
    draft_id = uuid.uuid4().hex
    row = _draft_key(name, draft_id), time.time() + rules.DRAFT_LIFETIME_S
    db.execute("INSERT INTO sets (key, version, revision, expires_at) VALUES (?, 0, '', ?)", row)
    return draft_id


def _renewed_draft(db: Connection, name: str, draft_id: str) -> str:
    key, now = _draft_key(name, draft_id), time.time()
    query = "UPDATE sets SET expires_at = ? WHERE key = ? AND name IS NULL AND expires_at > ?"
    if not db.execute(query, (now + rules.DRAFT_LIFETIME_S, key, now)).rowcount:
        raise no_such_draft(name, draft_id)
    return key


def _replace(db: Connection, name: str, draft_key: str, change: Change) -> PromptSet:
    def new_name() -> tuple[int, int]:
        return db.execute(
            """SELECT (SELECT count(name) FROM sets), coalesce(max(version), 0)
            FROM deleted WHERE name_sha256 IN (?, ?)""",
            (_digest(name), EVERY_NAME),
        ).fetchone()

    change, head = change._replace(replace=True), _head(db, draft_key, name)
    (version,) = db.execute("SELECT max(version) FROM sets WHERE name = ?", (name,)).fetchone()
    head.prompt_set.version = rules.version_before(name, version, change, new_name)
    db.execute("DELETE FROM sets WHERE name = ?", (name,))
    db.execute("UPDATE sets SET name = ?, expires_at = NULL WHERE key = ?", (name, draft_key))
    return _save(db, draft_key, head, change)


def _read(db: Connection, key: str, name: str) -> PromptSet:
    query = "SELECT version, classes, thresholds FROM sets WHERE key = ?"
    version, classes, thresholds = db.execute(query, (key,)).fetchone()
    lists: dict[str, list[object]] = {kind: [] for kind in MARK_LISTS.values()}
    query = "SELECT id, image_sha256, kind, fields FROM marks WHERE set_key = ? ORDER BY position"
    for mark_id, sha256, kind, fields in db.execute(query, (key,)):
        lists[kind].append({"id": mark_id, "image_sha256": sha256, **json.loads(fields)})
    return PromptSet.model_validate(
        {"name": name, "version": version, "classes": json.loads(classes), "thresholds": json.loads(thresholds)} | lists
    )


def _head(db: Connection, key: str, name: str) -> Head:
    sizes = db.execute("SELECT sha256, length(data) FROM images WHERE set_key = ?", (key,))
    return Head(prompt_set=_read(db, key, name), image_bytes=dict(sizes))


def _save(db: Connection, key: str, before: Head, change: Change) -> PromptSet:
    plan = rules.plan(before, change)
    after = plan.head.prompt_set
    if not plan.changes:
        return after
    db.execute(
        "UPDATE sets SET version = ?, revision = ?, classes = ?, thresholds = ? WHERE key = ?",
        (after.version, uuid.uuid4().hex, json.dumps(after.classes), json.dumps(after.thresholds), key),
    )
    db.executemany("DELETE FROM marks WHERE id = ?", [(each,) for each in plan.removed_ids])
    db.executemany("DELETE FROM images WHERE set_key = ? AND sha256 = ?", [(key, each) for each in plan.unused_images])
    db.executemany("INSERT INTO images VALUES (?, ?, ?)", [(key, *image) for image in plan.new_images.items()])
    db.executemany(
        "INSERT INTO marks (set_key, id, image_sha256, kind, fields) VALUES (?, ?, ?, ?, ?)",
        [
            (key, m.id, m.image_sha256, MARK_LISTS[type(m)], m.model_dump_json(exclude={"id", "image_sha256"}))
            for m in plan.new_marks
        ],
    )
    for fingerprint, embeddings in plan.new_embeddings.items():
        _put_embeddings(db, fingerprint, embeddings)
    return plan.reply


def _put_embeddings(db: Connection, fingerprint: str, embeddings: Mapping[str, bytes]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO embeddings SELECT id, ?, ? FROM marks WHERE id = ?",
        [(fingerprint, vector, mark_id) for mark_id, vector in embeddings.items()],
    )
