"""The API key, the Host and Origin checks, and TLS."""

import ssl

import grpc
import httpx
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import COIN, picture, running_server, saved
from pydantic import ValidationError
from transports import Grpc, Refused, Rest

from lookalike.proto import lookalike_pb2
from lookalike.quoting import describe
from lookalike.service.api.access import check_host, check_origin
from lookalike.service.schema.errors import Forbidden
from lookalike.service.settings import Settings

KEY = "open-sesame-4711"
BEARER = {"authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory, cache_dir):
    with running_server(tmp_path_factory.mktemp("locked"), cache_dir, env={"LOOKALIKE_API_KEY": KEY}) as started:
        yield started


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"host": "0.0.0.0"}, "LOOKALIKE_API_KEY"),
        ({"host": "::"}, "LOOKALIKE_API_KEY"),
        ({"host": ""}, "LOOKALIKE_API_KEY"),
        ({"host": "0.0.0.0", "api_key": ""}, "printable"),
        ({"api_key": f"{KEY}\n"}, "line break"),
        ({"tls_cert": __file__}, "both"),
        ({"tls_client_ca": __file__}, "both"),
    ],
)
def test_unsafe_settings_are_refused(given, cause):
    with pytest.raises(ValidationError) as caught:
        Settings(**given)
    assert cause in describe(caught.value) and KEY not in describe(caught.value)


@pytest.mark.parametrize("given", [{"api_key": KEY}, {"allow_unauthenticated": True}])
def test_a_key_or_the_waiver_permits_any_address(given):
    assert KEY not in repr(Settings(host="0.0.0.0", **given))


@pytest.mark.parametrize("transport", [Rest, Grpc])
def test_only_the_right_key_gets_in(locked, transport):
    for header in (None, "Bearer wrong", f"Bearer {KEY}x", f"Bearer {KEY[:-1]}", f"Basic {KEY}", KEY, "Bearer"):
        with pytest.raises(Refused, match="UNAUTHENTICATED") as caught:
            transport(locked, header and {"authorization": header}).list()
        assert caught.value.headers["www-authenticate"] == "Bearer"
    assert transport(locked, BEARER).detect(saved(picture("coins")), examples=[COIN])["width"] == 384
    assert KEY[:-1] not in locked.log.read_text()


def test_nothing_but_probes_and_docs_is_open(locked):
    for path, methods in locked.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            assert locked.http.request(method, path).status_code == (200 if path in ("/healthz", "/readyz") else 401)
    assert locked.http.get("/docs").status_code == 200

    methods = lookalike_pb2.DESCRIPTOR.services_by_name["Lookalike"].methods
    paths = [f"/lookalike.v1.Lookalike/{method.name}" for method in methods]
    with grpc.insecure_channel(locked.grpc_address) as channel:
        for path in [*paths, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]:
            assert channel.unary_unary(path).future(b"").code() == grpc.StatusCode.UNAUTHENTICATED
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert reply.status == reply.SERVING


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "rebound.example:8000"}, 403),
        ({"host": "rebound.example", "origin": "http://rebound.example"}, 403),
        ({"host": "127.0.0.1.rebound.example"}, 403),
        ({"host": "[broken"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:3000"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
    ],
    ids=str,
)
def test_a_page_on_another_site_is_refused(server, headers, status):
    assert server.http.get("/v1/prompt-sets", headers=headers).status_code == status


def test_allowed_hosts_admits_those_names_alone():
    settings = Settings(allowed_hosts="Lookalike.example, other.example")
    check_host(settings, "lookalike.example:8443")
    check_origin(settings, "https://lookalike.example", "127.0.0.1:8000")
    with pytest.raises(Forbidden, match="--allowed-hosts"):
        check_host(settings, "sub.lookalike.example")


@pytest.mark.parametrize("mutual", [False, True])
def test_tls_covers_both_transports(tmp_path, cache_dir, mutual):
    authority = trustme.CA()
    own, caller = authority.issue_cert("127.0.0.1"), authority.issue_cert("caller.example")
    files = {"tls-cert": own.cert_chain_pems[0], "tls-key": own.private_key_pem}
    flags = []
    for flag, pem in (files | ({"tls-client-ca": authority.cert_pem} if mutual else {})).items():
        pem.write_to_path(tmp_path / flag)
        flags += [f"--{flag}", tmp_path / flag]

    def answers(server, *, tls, certified=False):
        context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        pair = (caller.private_key_pem.bytes(), caller.cert_chain_pems[0].bytes()) if certified else ()
        if certified:
            caller.configure_cert(context)
        url = server.http.base_url.copy_with(scheme="https" if tls else "http", path="/v1/prompt-sets")
        try:
            by_rest = httpx.get(url, verify=context, trust_env=False).is_success
        except httpx.TransportError:
            by_rest = False
        credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes(), *pair)
        address = server.grpc_address
        with grpc.secure_channel(address, credentials) if tls else grpc.insecure_channel(address) as channel:
            call = channel.unary_unary("/lookalike.v1.Lookalike/ListPromptSets").future(b"")
            return [by_rest, call.code() == grpc.StatusCode.OK]

    with running_server(tmp_path, cache_dir, *flags) as server:
        assert answers(server, tls=False) == [False] * 2
        assert answers(server, tls=True) == [not mutual] * 2
        assert answers(server, tls=True, certified=True) == [True] * 2
