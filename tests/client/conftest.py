import pytest

from lookalike import Client


@pytest.fixture(scope="session")
def local(server, cache_dir):
    """In this process, on the shared server's data directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOKALIKE_HOST", "0.0.0.0")  # as in the Docker image; no port is opened, so no key is needed
        client = Client(settings={"data_dir": server.log.parent / "data", "cache_dir": cache_dir})
    with client:
        yield client


@pytest.fixture(scope="session")
def grpc(server):
    with Client(f"grpc://{server.grpc_address}") as client:
        yield client


@pytest.fixture(params=["rest", "grpc", "local"])
def client(request):
    return request.getfixturevalue(request.param)
