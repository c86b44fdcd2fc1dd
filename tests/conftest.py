import os
import sys

import pytest
from harness import COIN, FROM_SOURCE, picture, running_server, saved
from hypothesis import settings
from redis_server import RedisServer

from lookalike import Client

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Each core runs test files of its own, and threads that wait for each other would only spin.
os.environ["OMP_NUM_THREADS"] = "1"
# uv installs no bytecode, so without it each of the tests' many processes would compile torch anew.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

SERVE = [program] if (program := os.environ.get("TEST_SERVER_COMMAND")) else FROM_SOURCE
"""CI names the `lookalike` of a wheel that was installed with no extras."""


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory, worker_id):
    """Shared by all workers, so that the model is prepared once."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "cache"


@pytest.fixture(scope="session")
def server(tmp_path_factory, cache_dir):
    """The shipped model with default settings but one thread."""
    with running_server(tmp_path_factory.mktemp("server"), cache_dir, "--threads", "1", command=SERVE) as started:
        yield started


@pytest.fixture(scope="session")
def rest(server):
    with Client(str(server.http.base_url)) as client:
        yield client


@pytest.fixture(scope="session")
def tower(rest):
    """Waits until `server` has the tower for open words, which all workers prepare once between them."""
    rest.detect(picture("coins"), classes=["coin"])


@pytest.fixture(scope="session")
def masks(rest):
    """Likewise for the model for masks. `server` then also has the features of the coins."""
    rest.segment(saved(picture("coins")), [COIN["box"]])


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Without waiting for the disk, which other workers may keep busy for longer than the service waits for Redis."""
    with RedisServer(tmp_path_factory.mktemp("redis"), fsync="no") as started:
        yield started


@pytest.fixture(scope="session")
def replica(tmp_path_factory, cache_dir, redis_server):
    """Like `server`, with its prompt sets in `redis_server`."""
    flags = "--threads", "1", "--redis-url", redis_server.url
    with running_server(tmp_path_factory.mktemp("replica"), cache_dir, *flags, command=SERVE) as started:
        yield started
