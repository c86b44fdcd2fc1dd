import pytest
from harness import running_server
from hypothesis import settings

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
