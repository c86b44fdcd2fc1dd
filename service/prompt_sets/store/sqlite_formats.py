"""The tables of the SQLite store, as the steps that lead to each format from the one before."""

import sqlite3

from lookalike.service.schema.errors import StoreUnavailable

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
_FORMAT_3 = (
    # Rows refer to a set by a key, so that a draft takes its name without any being moved. Until then it has none.
    "ALTER TABLE sets RENAME COLUMN name TO key",
    "ALTER TABLE images RENAME COLUMN set_name TO set_key",
    "ALTER TABLE examples RENAME COLUMN set_name TO set_key",
    "ALTER TABLE sets ADD COLUMN name TEXT",
    "UPDATE sets SET name = key",
    "CREATE UNIQUE INDEX sets_by_name ON sets (name)",
    "ALTER TABLE sets ADD COLUMN expires_at REAL",
    "ALTER TABLE sets ADD COLUMN classes TEXT NOT NULL DEFAULT '[]'",
    "CREATE TABLE deleted (name_sha256 TEXT PRIMARY KEY, version INTEGER NOT NULL)",
    # A mark's `kind` is the list of the set that shows it, and `fields` is the rest of it as JSON.
    "ALTER TABLE examples RENAME TO marks",
    "ALTER TABLE embeddings RENAME COLUMN example_id TO mark_id",
    "ALTER TABLE marks ADD COLUMN kind TEXT NOT NULL DEFAULT 'examples'",
    "ALTER TABLE marks ADD COLUMN fields TEXT NOT NULL DEFAULT '{}'",
    """UPDATE marks SET fields = json_object('label', label, 'box', json(box),
        'negative', json(iif(negative, 'true', 'false')), 'scope', iif(negative, 'similar', 'class'))
        WHERE verb IS NULL""",
    """UPDATE marks SET kind = 'interactions', fields = json_object('verb', verb, 'object', label,
        'person_box', json(person_box), 'object_box', json(box)) WHERE verb IS NOT NULL""",
    *(f"ALTER TABLE marks DROP COLUMN {column}" for column in ("label", "box", "negative", "verb", "person_box")),
)
MIGRATIONS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
FORMAT_VERSION = len(MIGRATIONS)
"""Stored as the database's `user_version`."""


def migrate(db: sqlite3.Connection) -> None:
    """Within a transaction that writes."""
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > FORMAT_VERSION:
        raise StoreUnavailable(
            f"the prompt set store has format {found}, and this release reads up to {FORMAT_VERSION}: upgrade Lookalike"
        )
    for version, statements in enumerate(MIGRATIONS[found:], found + 1):
        for statement in (*statements, f"PRAGMA user_version = {version}"):
            db.execute(statement)
