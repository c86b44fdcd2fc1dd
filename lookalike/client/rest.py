"""Calls over REST."""

import asyncio
import secrets
import ssl
from contextlib import suppress
from urllib.parse import quote

import httpx2
from pydantic_core import to_json

from lookalike.client.address import CONNECT_TIMEOUT_S, Address
from lookalike.client.failures import Failure, TimedOut, Unreachable, refusal
from lookalike.quoting import quoted
from lookalike.service.runtime.progress import PROGRESS_HEADER, Progress, current_progress
from lookalike.service.schema.errors import NotFound, Overloaded, ServiceError, TooLarge, Unauthenticated
from lookalike.service.schema.operations import Fields, Operation

POLL_S = 1.0
OF_PROXIES: dict[int, type[ServiceError]] = {
    401: Unauthenticated,
    413: TooLarge,
    429: Overloaded,
    **dict.fromkeys((502, 503, 504), Unreachable),
}


class RestTransport:
    def __init__(self, address: Address) -> None:
        self._address, self._has_answered = address, False
        self._http = httpx2.AsyncClient(
            base_url=address.url.rstrip("/") + "/v1",
            headers=address.headers,
            verify=_tls(address),
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S),
            trust_env=False,  # or a proxy that was set for the internet would be sent the photos and the key
        )

    async def send(self, operation: Operation, request: Fields) -> Fields:
        url, timeout_s = self._address.url, self._address.timeout_s
        try:
            async with asyncio.timeout(timeout_s):
                reply = await self._answer(self._request(operation, request))
        except TimeoutError:
            raise Failure(TimedOut(f"{url} did not answer within {timeout_s:g} s")) from None
        except httpx2.TransportError as error:
            sent = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            cause = str(error) or type(error).__name__
            if isinstance(error, httpx2.RemoteProtocolError) and not self._has_answered:
                cause += " (if that is the gRPC port, the URL must start with grpc://)"
            raise Failure(Unreachable(f"no answer from {url}: {cause}"), sent=sent) from None

        self._has_answered = True
        media_type = reply.headers.get("content-type", "").partition(";")[0]
        if reply.status_code == httpx2.codes.NO_CONTENT:
            return {}
        if reply.is_success and media_type in ("application/json", "application/octet-stream"):
            return {operation.reply: reply.content} if isinstance(operation.reply, str) else reply.json()
        detail = reply.json().get("detail") if media_type == "application/problem+json" else None
        detail = detail or f"{url} answered {reply.status_code} {reply.reason_phrase}: {quoted(reply.text)}"
        raise refusal(reply.headers, detail, OF_PROXIES.get(reply.status_code, ServiceError))

    async def close(self) -> None:
        await self._http.aclose()

    async def _answer(self, request: httpx2.Request) -> httpx2.Response:
        if (progress := current_progress.get()) is None:
            return await self._http.send(request)
        request.headers[PROGRESS_HEADER] = token = secrets.token_hex(16)
        following = asyncio.create_task(self._follow(token, progress))
        try:
            return await self._http.send(request)
        finally:
            following.cancel()

    async def _follow(self, token: str, progress: Progress) -> None:
        while True:
            await asyncio.sleep(POLL_S)
            with suppress(httpx2.HTTPError):  # if the server is in trouble, the call itself says so
                tiles = (await self._http.get(f"/progress/{token}")).raise_for_status().json()
                if tiles["planned"]:  # another replica knows nothing of the call
                    progress.done, progress.planned = tiles["done"], tiles["planned"]

    def _request(self, operation: Operation, request: Fields) -> httpx2.Request:
        body = dict(request)
        path = operation.path.format_map({name: _segment(name, body.pop(name)) for name in operation.path_fields})
        headers = {"content-type": "application/json"} | ({"if-none-match": "*"} if body.pop("create_only", 0) else {})
        if (version := body.pop("if_version", None)) is not None:
            headers["if-match"] = f'"{version}"'
        content = body["file"] if "file" in body else to_json(body, bytes_mode="base64") if body else None
        return self._http.build_request(operation.verb, path, content=content, headers=headers)


def _segment(name: str, value: str) -> str:
    if value in ("", ".", "..") or "/" in value:  # the path would be that of another call, such as deleting the set
        raise NotFound(f"nothing has the {name} {quoted(value)}")
    return quote(value, safe="")


def _tls(address: Address) -> ssl.SSLContext:
    if not address.is_secure:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and loading the authorities takes a while
    context = ssl.create_default_context(cafile=address.tls_ca) if address.tls_ca else httpx2.create_ssl_context()
    if address.tls_cert:
        context.load_cert_chain(address.tls_cert, address.tls_key)
    return context
