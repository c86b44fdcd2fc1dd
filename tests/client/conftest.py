import pytest

from lookalike import Client


@pytest.fixture(scope="session")
def local(server, cache_dir):
    """In this process, on the shared server's data directory."""
    with Client(settings={"data_dir": server.log.parent / "data", "cache_dir": cache_dir}) as client:
        yield client


@pytest.fixture(scope="session")
def rest(server):
    with Client(str(server.http.base_url)) as client:
        yield client


@pytest.fixture(scope="session")
def grpc(server):
    with Client(f"grpc://{server.grpc_address}") as client:
        yield client


@pytest.fixture(params=["rest", "grpc", "local"])
def client(request):
    return request.getfixturevalue(request.param)
