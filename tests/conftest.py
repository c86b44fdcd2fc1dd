import pytest
from harness import running_server
from hypothesis import settings
from redis_server import RedisServer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    """Shared, so that the model is prepared once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def server(tmp_path_factory, cache_dir):
    """The shipped model with default settings."""
    with running_server(tmp_path_factory.mktemp("server"), cache_dir) as started:
        yield started


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as started:
        yield started


@pytest.fixture(scope="session")
def replica(tmp_path_factory, cache_dir, redis_server):
    """Like `server`, with its prompt sets in `redis_server`."""
    with running_server(tmp_path_factory.mktemp("replica"), cache_dir, "--redis-url", redis_server.url) as started:
        yield started
