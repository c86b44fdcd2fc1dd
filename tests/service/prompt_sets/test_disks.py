"""The SQLite store on a real file system that is full or read-only: a small tmpfs, in a mount namespace of its own."""

import hashlib
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import wraps
from pathlib import Path

import pytest

from lookalike.service.prompt_sets.store import sqlite_file
from lookalike.service.prompt_sets.store.records import Change, NewImage
from lookalike.service.prompt_sets.store.sqlite import SqliteStore
from lookalike.service.schema.errors import StoreFull, StoreReadOnly
from lookalike.service.schema.messages import StoredExample

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
FORMAT_2 = Path(__file__).parents[2] / "data" / "formats" / "sqlite-2.sql"


def on_a_small_disk(test):
    """Runs the test in another process, whose `tmp_path` is the disk."""

    @wraps(test)
    def run(tmp_path):
        if sys.platform != "linux" or subprocess.run([*OWN_MOUNTS, "true"]).returncode:
            pytest.skip("this needs Linux's user namespaces")
        command = [*OWN_MOUNTS, sys.executable, __file__, test.__name__, tmp_path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def mount(disk, options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", disk], check=True)


def photo(examples=1, size=500_000):
    sha256 = hashlib.sha256(data := os.urandom(size)).hexdigest()
    marks = [
        StoredExample(id=f"{sha256} {n}", label="a", box=[n, 0, 999, 9], image_sha256=sha256) for n in range(examples)
    ]
    return NewImage(data, sha256, marks, {"model": {mark.id: bytes(3000) for mark in marks}})


def fill(disk):
    with suppress(OSError), (disk / "someone else's").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**20))


@on_a_small_disk
def test_a_full_disk_refuses_additions_and_takes_deletions(tmp_path):
    sqlite_file.RESERVE_BYTES = 2**21
    store, photos = SqliteStore(tmp_path / "store"), [photo(examples=100) for _ in range(10)]
    large = store.write("large", Change(photos, replace=True))
    fill(tmp_path)
    with pytest.raises(StoreFull, match="disk"):
        store.write("large", Change([photo()]))
    assert store.read("large") == large

    fill(tmp_path)
    assert len(store.write("large", Change(remove=large.examples[0].id)).examples) == 999
    fill(tmp_path)
    store.delete("large")
    content = (tmp_path / "store").read_bytes()
    assert store.summaries() == [] and not any(each.data[9000:9016] in content for each in photos)
    fill(tmp_path)
    assert store.write("new", Change([photo(size=3_000_000)], replace=True)).version == 1, "in the room that it left"


@on_a_small_disk
def test_a_disk_that_is_full_from_the_start_works_once_it_has_room(tmp_path):
    fill(tmp_path)
    store = SqliteStore(tmp_path / "data" / "store")
    with pytest.raises(StoreFull):
        store.write("set", Change(replace=True))
    assert store.summaries() == []
    (tmp_path / "someone else's").unlink()
    assert store.write("set", Change(replace=True)) == store.read("set")


@on_a_small_disk
def test_a_read_only_directory_is_read_and_named(tmp_path):
    kept = SqliteStore(tmp_path / "store").write("set", Change([photo()], replace=True))
    with closing(sqlite3.connect(tmp_path / "old")) as db:
        db.executescript(FORMAT_2.read_text("utf-8"))
    mount(tmp_path, "remount,ro")
    store, absent, old = (SqliteStore(tmp_path / name) for name in ("store", "data/store", "old"))
    assert store.read("set") == kept and absent.summaries() == []
    for call in (lambda: store.delete("set"), lambda: absent.write("set", Change(replace=True)), old.summaries):
        with pytest.raises(StoreReadOnly, match="read-only"):
            call()
    mount(tmp_path, "remount,rw")
    assert len(old.read("fixture").examples) == 2


if __name__ == "__main__":
    mount(sys.argv[2], "size=32m")
    globals()[sys.argv[1]].__wrapped__(Path(sys.argv[2]))
