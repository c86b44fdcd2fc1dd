"""Who may call: the API key, and the checks that keep a page on another site from driving the service."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from lookalike.quoting import quoted
from lookalike.service.schema.errors import Forbidden, Unauthenticated
from lookalike.service.settings import Settings


def check_key(settings: Settings, authorization: str | bytes | None) -> None:
    if settings.api_key is None:
        return
    header = authorization.encode(errors="replace") if isinstance(authorization, str) else authorization or b""
    scheme, _, token = header.partition(b" ")
    if scheme.lower() != b"bearer":
        raise Unauthenticated("this service needs its API key, as the header `Authorization: Bearer <key>`")
    if not hmac.compare_digest(token.strip(), settings.api_key.get_secret_value().encode()):
        raise Unauthenticated("the API key is wrong")


def check_host(settings: Settings, host: str) -> None:
    """Against DNS rebinding, which needs a name that a stranger controls, and which gains nothing against a key."""
    if settings.api_key is not None:
        return
    name = _hostname(f"//{host}")
    if not _is_address(name) and name not in ("localhost", settings.host.lower() or "localhost", *settings.host_names):
        raise Forbidden(f"Host: {quoted(host)} is not a name of this service; add it with --allowed-hosts")


def check_origin(settings: Settings, origin: str | None, host: str) -> None:
    """Browsers send a form to any site without asking first, but they do say which page sent it."""
    if origin is None or origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}"):
        return
    if _hostname(origin) not in settings.host_names:
        raise Forbidden(f"Origin: pages of {quoted(origin)} may not call this service")


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
