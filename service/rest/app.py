"""The REST routes. A route's function name is its `operation` in logs and metrics."""

import asyncio
from collections.abc import Coroutine
from importlib.metadata import version
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Depends, FastAPI, Path, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lookalike.service.core import Service
from lookalike.service.errors import CallerLeft, InvalidRequest, quoted
from lookalike.service.messages import DetectResponse, PromptSet, PromptSetList, SetReference
from lookalike.service.rest import openapi
from lookalike.service.rest.bodies import read_detect_request, read_example_images, read_uploaded_set
from lookalike.service.rest.gate import Gate
from lookalike.service.rest.problems import answer_unknown_routes_with_problems

T = TypeVar("T")


async def _checked_name(name: Annotated[str, Path(examples=["discs"])]) -> str:
    return SetReference.parse({"name": name}).name


async def _refuse_query(request: Request) -> None:
    if request.query_params:
        raise InvalidRequest(f"the URL has the query {quoted(request.url.query)}; fields go in the request's body")


SetName = Annotated[str, Depends(_checked_name)]


def create_app(service: Service) -> FastAPI:
    api = APIRouter(prefix="/v1", responses=openapi.PROBLEMS, dependencies=[Depends(_refuse_query)])
    sets, settings = service.prompt_sets, service.settings

    @api.post("/detect", openapi_extra=openapi.DETECT_BODY)
    async def detect(request: Request) -> DetectResponse:
        """Find everything that looks like the `examples` drawn on the image, those of a `prompt_set`, or both."""
        return await _while_caller_waits(request, service.detect(await read_detect_request(request, service)))

    @api.get("/prompt-sets")
    async def list_prompt_sets() -> PromptSetList:
        return await sets.list_all()

    @api.put("/prompt-sets/{name}", openapi_extra=openapi.EXAMPLE_IMAGES_BODY)
    async def put_prompt_set(name: SetName, request: Request) -> PromptSet:
        """Create the set, or replace all its examples."""
        body = await read_example_images(request, service)
        return await _while_caller_waits(request, sets.write(name, body.images, replace=True))

    @api.get("/prompt-sets/{name}")
    async def get_prompt_set(name: SetName) -> PromptSet:
        return await sets.read(name)

    @api.delete("/prompt-sets/{name}", status_code=204)
    async def delete_prompt_set(name: SetName) -> None:
        await sets.delete(name)

    @api.post("/prompt-sets/{name}/examples", openapi_extra=openapi.EXAMPLE_IMAGES_BODY)
    async def add_examples(name: SetName, request: Request) -> PromptSet:
        body = await read_example_images(request, service)
        return await _while_caller_waits(request, sets.write(name, body.images, replace=False))

    @api.delete("/prompt-sets/{name}/examples/{id}")
    async def delete_example(name: SetName, example_id: Annotated[str, Path(alias="id")]) -> PromptSet:
        return await sets.delete_example(name, example_id)

    @api.get("/prompt-sets/{name}/export", response_class=Response, responses=openapi.SET_FILE_REPLY)
    async def export_prompt_set(name: SetName) -> Response:
        """The set as one file, with its source images."""
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}.lookalike.json"
        file = await sets.export(name, settings.max_request_bytes)
        return Response(file, media_type="application/json", headers={"content-disposition": disposition})

    @api.post("/prompt-sets/{name}/import", openapi_extra=openapi.SET_FILE_BODY)
    async def import_prompt_set(name: SetName, request: Request) -> PromptSet:
        """Create or replace the set from an exported file."""
        file = await read_uploaded_set(request, service)
        return await _while_caller_waits(request, sets.write(name, file.images, replace=True))

    app = FastAPI(title="Lookalike", version=version("lookalike"), summary="Detection by example.", redoc_url=None)

    @app.get("/healthz")
    @app.get("/readyz")
    async def health() -> dict[str, str]:
        """The service listens only from when its model is warm until it starts to drain."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    app.include_router(api)
    app.add_middleware(Gate, settings)
    answer_unknown_routes_with_problems(app)
    openapi.add_body_schemas(app)
    if settings.api_key:
        openapi.add_key_scheme(app)
    return app


async def _while_caller_waits(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Once the body has been read, the only thing left to receive is a disconnect."""
    working, left = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, left], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise CallerLeft
        return working.result()
    finally:
        working.cancel()
        left.cancel()
