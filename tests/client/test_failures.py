"""What is tried again, what is not, and how the client is let in."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import trustme
from harness import COIN, picture, running_server, saved, wait_until
from relay import Relay, serving

from lookalike import Client, errors
from lookalike.client.failures import Failure, Retrying

IMAGES = [{"image": saved(picture("coins")), "examples": [COIN]}]
PROMPT_SET = b'{"name": "a", "version": 1, "examples": [], "from_a_later_release": 1}'


@contextmanager
def scripted(*refusals):
    """A server that gives these (status, headers), and then a prompt set. Yields a URL and the verbs that it saw."""
    verbs = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers = [*refusals, (200, {})][len(verbs)]
            verbs.append(self.command)
            self.send_response(status)
            for name, value in (headers | {"content-type": "application/json"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(PROMPT_SET)

        do_GET = do_POST = do_PUT = answer

    with serving(HTTPServer(("127.0.0.1", 0), Handler)) as port:
        yield f"http://127.0.0.1:{port}", verbs


@pytest.fixture
def waits(monkeypatch):
    """The client's pauses, which are noted and cut short."""
    noted, sleep = [], asyncio.sleep

    async def note(seconds):
        noted.extend([seconds] if seconds else [])
        await sleep(min(seconds, 0.01))

    monkeypatch.setattr(asyncio, "sleep", note)
    return noted


def test_a_refused_write_is_repeated_after_the_time_that_the_server_asks(waits):
    refusals = [(429, {"x-error": "Overloaded", "retry-after": "7"}), (429, {"retry-after": "20"})]
    with scripted(*refusals) as (url, verbs), Client(url) as client:
        assert client.add_examples("a", IMAGES).version == 1
    assert verbs == ["POST"] * 3 and list(map(int, waits)) == [7, 20]


def test_a_wait_for_a_model_tells_each_new_step_once(waits, caplog):
    steps = ["1 of 813 MB", "1 of 813 MB", "2 of 813 MB"]
    replies = [Failure(errors.ModelLoading(f"{step}; try again")) for step in steps]

    class Loading:
        async def send(self, operation, request):
            if replies:
                raise replies.pop(0)

    asyncio.run(Retrying(Loading(), retry_s=1).send(SimpleNamespace(repeatable=True), {}))
    assert caplog.messages == [f"Waiting for the server: {step}" for step in steps[1:]]


@pytest.mark.parametrize("retry_after", ["61", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_wait_past_the_allowance_is_not_begun(retry_after, waits):
    with scripted((429, {"retry-after": retry_after})) as (url, _), pytest.raises(errors.Overloaded):
        Client(url).get_prompt_set("a")
    assert waits == []


@pytest.mark.parametrize(
    ("status", "name", "repeats_a_read"),
    [
        (503, "StoreUnavailable", True),
        (503, "ShuttingDown", True),
        (500, "Fault", False),
        (413, "TooLarge", False),
        (503, "StoreFull", False),
        (503, "StoreReadOnly", False),
    ],
)
def test_no_other_failure_repeats_a_write(status, name, repeats_a_read, waits):
    with scripted((status, {"x-error": name})) as (url, verbs), pytest.raises(getattr(errors, name)):
        Client(url).put_prompt_set("a", IMAGES)
    assert verbs == ["PUT"]
    with scripted((status, {"x-error": name})) as (url, verbs), suppress(getattr(errors, name)):
        Client(url).get_prompt_set("a")
    assert verbs == ["GET"] * (1 + repeats_a_read)


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_a_lost_reply_repeats_a_read_or_an_addition_and_no_other_write(scheme, server, rest, waits):
    target = server.http.base_url.port if scheme == "http" else int(server.grpc_address.rpartition(":")[2])
    rest.put_prompt_set("lost reply", IMAGES)
    with serving(relay := Relay(target)) as port:
        client = Client(f"{scheme}://127.0.0.1:{port}")
        client.get_model()
        relay.lose = b"lost reply"
        with pytest.raises(errors.Unreachable, match="may have been made"):
            client.put_thresholds("lost reply", {"coin": 0.5})
        relay.lose = b"lost reply"
        assert client.get_prompt_set("lost reply").thresholds == {"coin": 0.5} and relay.lose is None
        relay.lose, more = b"lost reply", [IMAGES[0] | {"examples": [{"label": "other", "box": [315, 156, 380, 218]}]}]
        assert len(client.add_examples("lost reply", more).examples) == 2 and relay.lose is None

    # A write that never left is safe to repeat, here until the server is back.
    with ThreadPoolExecutor() as pool:
        waits.clear()
        pool.submit(client.get_model)
        wait_until(lambda: len(waits) > 5)  # by now the client knows that its connection has gone
        deletion = pool.submit(client.delete_prompt_set, "lost reply")
        assert not wait([deletion], 0.2).done
        with serving(Relay(target, port)):
            deletion.result()
            pool.shutdown()
    assert "lost reply" not in [each.name for each in rest.list_prompt_sets()]
    client.close()


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_a_wrong_address_fails_at_once_and_a_silent_one_in_time(scheme, waits):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{unanswered.getsockname()[1]}"
        with Client(url) as client, pytest.raises(errors.Unreachable, match=url):
            client.get_model()
        unanswered.listen()
        with Client(url, timeout_s=0.1) as client, pytest.raises(errors.TimedOut):
            client.get_model()
    assert waits == []


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"server": "localhost:8000"}, "such as http://localhost:8000"),
        ({"server": "http://me:secret@localhost"}, "no user or password"),
        ({"server": "http://localhost", "tls_ca": "ca.pem"}, "not an https://"),
        ({"server": "http://localhost", "api_key": "secret\r\n"}, "printable ASCII"),
        ({"server": "http://localhost", "settings": {"model": "mine"}}, "has its own settings"),
    ],
)
def test_a_mistaken_connection_is_refused(arguments, text):
    with pytest.raises(ValueError, match=text) as raised:
        Client(**arguments)
    assert "secret" not in str(raised.value)


def test_keys_certificates_and_the_size_limit(tmp_path, cache_dir, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "both.pem")
    flags = ["--tls-cert", pem, "--tls-key", pem, "--tls-client-ca", ca, "--max-request-bytes", "1000000"]
    with running_server(tmp_path, cache_dir, *flags, env={"LOOKALIKE_API_KEY": "right"}) as server:
        monkeypatch.setenv("LOOKALIKE_API_KEY", "right")
        for proxy in ("https_proxy", "grpc_proxy"):  # it is not one, so a client that used it would fail
            monkeypatch.setenv(proxy, f"http://{server.grpc_address}")
        tls = {"tls_ca": ca, "tls_cert": pem, "tls_key": pem}
        for url in (str(server.http.base_url), f"grpcs://{server.grpc_address}"):
            with Client(url, **tls) as client:
                assert client.list_prompt_sets() == []
                with pytest.raises(errors.TooLarge):
                    client.detect(bytes(8_000_000), examples=[COIN])
            with Client(url, api_key="wrong", **tls) as client, pytest.raises(errors.Unauthenticated):
                client.list_prompt_sets()
            with Client(url, **tls | {"tls_ca": None}) as client, pytest.raises(errors.Unreachable, match=r"(?i)cert"):
                client.list_prompt_sets()
