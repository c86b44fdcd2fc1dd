"""The page's files, previews of its photos, and what else it alone needs. They are no part of the public API."""

from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from lookalike.quoting import quoted
from lookalike.service.api.rest.bodies import read_bytes, while_caller_waits
from lookalike.service.api.web.previews import MAX_PREVIEW_PIXELS, make_preview
from lookalike.service.core import Service
from lookalike.service.schema.errors import NotFound
from lookalike.service.schema.messages import Target

STATIC = Path(__file__).parent / "static"
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".jpg": "image/jpeg",
}
"""Not left to `mimetypes`, which on Windows can call a script plain text."""
FILES = {f"/web/{file.name}": file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES}
FILES["/"] = FILES.pop("/web/index.html")
PAGE_PATHS = frozenset(FILES)

FILE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cache-control": "no-cache",  # so that an upgrade never mixes old modules with new
}
PREVIEW_PIXELS = {"thumbnail": 40_000, "medium": 2_000_000, "full": MAX_PREVIEW_PIXELS}


def page_routes(service: Service) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    async def page_file(request: Request) -> Response:
        file = FILES[request.scope["route"].path]
        return FileResponse(file, headers=FILE_HEADERS, media_type=MEDIA_TYPES[file.suffix])

    for path in FILES:
        routes.add_api_route(path, page_file, methods=["GET", "HEAD"])

    async def answer(data: bytes, size: str) -> Response:
        if size not in PREVIEW_PIXELS:
            raise NotFound(f"there is no preview size {quoted(size)}; there are {', '.join(PREVIEW_PIXELS)}")
        jpeg, width, height, sha256 = await service.run(
            partial(make_preview, data, PREVIEW_PIXELS[size], service.settings.max_image_pixels)
        )
        headers = {"x-image-size": f"{width}x{height}", "x-image-sha256": sha256, "cache-control": "no-store"}
        return Response(jpeg, media_type="image/jpeg", headers=headers)

    @routes.post("/web/preview/{size}")
    async def preview(size: str, request: Request) -> Response:
        return await while_caller_waits(request, answer(await read_bytes(request, service), size))

    @routes.get("/web/preview/{size}/{name}/{sha256}")
    async def preview_stored_image(size: str, name: str, sha256: str) -> Response:
        Target.parse({"name": name, "sha256": sha256})
        return await answer(await service.prompt_sets.get_image(name, sha256), size)

    @routes.get("/web/class-names")
    async def class_names() -> list[str]:
        """Those that need no tower. The page looks for any other only when asked, since most are labels for boxes."""
        return service.detector.class_names.spellings

    @routes.get("/web/learnt-thresholds/{name}")
    async def learnt_thresholds(name: str) -> dict[str, float]:
        """The page asks at a low threshold and filters for itself, so no reply tells it these."""
        Target.parse({"name": name})
        with service.queue.hold():
            return dict((await service.prompt_sets.load(name)).knowledge.learnt_thresholds)

    return routes
