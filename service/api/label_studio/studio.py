"""The only calls that the service makes: to the Label Studio in its settings, for a task's image or for an export.

A caller chooses no host, and no path but the name of a file that Label Studio serves. No redirect is followed.
"""

import asyncio
import re
from contextlib import ExitStack
from urllib.parse import parse_qs, quote, unquote

import httpx2
from pydantic import BaseModel, ValidationError

from lookalike.quoting import quoted
from lookalike.service.runtime.admission import Budget
from lookalike.service.schema.errors import InvalidRequest, ServiceError, TooLarge
from lookalike.service.settings import Settings

TIMEOUT_S = 60
UPLOAD = re.compile(r"/data/upload/(?P<name>(?:[0-9]+/)?[^/?#]+)$")
LOCAL_FILE = re.compile(r"/data/local-files/?\?(?P<query>[^#]*)$")
MAX_ADDRESS_CHARS = 8192


class StudioUnavailable(ServiceError):
    http_status, grpc_status = 502, "UNAVAILABLE"


class _Refused(StudioUnavailable):
    """The token is wrong, or has expired."""


class _Access(BaseModel):
    access: str


def image_path(address: object) -> str:
    """Built anew from the file's name, so that nothing else of the caller's text reaches the request."""
    text = address if isinstance(address, str) and len(address) <= MAX_ADDRESS_CHARS else ""
    if (local := LOCAL_FILE.search(text)) and (names := parse_qs(local["query"]).get("d")):
        return f"data/local-files/?d={quote(names[0], errors='replace')}"
    if (upload := UPLOAD.search(text)) and ".." not in re.split(r"[/\\]", name := unquote(upload["name"])):
        return f"data/upload/{quote(name, errors='replace')}"
    raise InvalidRequest(
        f"the task's image {quoted(address)} is neither an upload to Label Studio nor one of its local files, "
        "and the service fetches nothing else"
    )


class Studio:
    def __init__(self, settings: Settings, buffers: Budget) -> None:
        assert settings.label_studio_url and settings.label_studio_token
        self._http = httpx2.AsyncClient(base_url=str(settings.label_studio_url), timeout=None, trust_env=False)
        self._token, self._buffers = settings.label_studio_token.get_secret_value(), buffers
        self._max_bytes = settings.max_request_bytes
        self._is_personal = self._token.count(".") == 2
        """A personal access token is a JWT, which is exchanged for one that lasts minutes. A legacy token is not."""
        self._authorization = None if self._is_personal else f"Token {self._token}"

    async def image(self, address: object, held: ExitStack) -> bytes:
        """Its bytes count against the service's limit until `held` closes."""
        return await self._get(image_path(address), held)

    async def export(self, project: int, held: ExitStack) -> bytes:
        """The tasks that have an annotation."""
        return await self._get(f"api/projects/{project}/export?exportType=JSON&download_resources=false", held)

    async def _get(self, path: str, held: ExitStack) -> bytes:
        try:
            if self._authorization:
                return await self._read("GET", path, held, headers={"authorization": self._authorization})
        except _Refused:
            if not self._is_personal:
                raise
        reply = await self._read("POST", "api/token/refresh/", held, json={"refresh": self._token})
        try:
            self._authorization = f"Bearer {_Access.model_validate_json(reply).access}"
        except ValidationError:
            raise StudioUnavailable("what is at --label-studio-url gave no access token") from None
        return await self._read("GET", path, held, headers={"authorization": self._authorization})

    async def _read(
        self, verb: str, path: str, held: ExitStack, headers: dict[str, str] | None = None, json: object = None
    ) -> bytes:
        chunks, size = [], 0
        try:
            async with asyncio.timeout(TIMEOUT_S), self._http.stream(verb, path, headers=headers, json=json) as reply:
                if reply.status_code == 401:
                    raise _Refused("Label Studio refused LOOKALIKE_LABEL_STUDIO_TOKEN")
                if reply.status_code != 200:
                    raise StudioUnavailable(f"Label Studio answered {reply.status_code} for {quoted(path)}")
                async for chunk in reply.aiter_bytes():
                    if (size := size + len(chunk)) > self._max_bytes:
                        raise TooLarge(f"{quoted(path)} has more than the limit of {self._max_bytes:,} bytes")
                    held.enter_context(self._buffers.hold(len(chunk)))
                    chunks.append(chunk)
        except (httpx2.HTTPError, TimeoutError) as error:
            raise StudioUnavailable(f"Label Studio did not answer: {type(error).__name__}") from error
        return b"".join(chunks)
