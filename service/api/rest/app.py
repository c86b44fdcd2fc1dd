"""The REST routes. A route's function name is its `operation` in logs and metrics."""

from importlib.metadata import version
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, FastAPI, Header, Path, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lookalike.quoting import quoted
from lookalike.service.api.rest import openapi
from lookalike.service.api.rest.bodies import read_bytes, read_message, read_uploaded_set, while_caller_waits
from lookalike.service.api.rest.gate import DOCS_FILES, Gate
from lookalike.service.api.rest.problems import answer_unknown_routes_with_problems
from lookalike.service.api.web.routes import page_routes
from lookalike.service.core import Service
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import (
    DetectRequest,
    DetectResponse,
    ExampleImages,
    ImageReference,
    InteractionRequest,
    InteractionResponse,
    ModelInfo,
    PromptSet,
    PromptSetList,
    SetReference,
    SuggestedThresholds,
    Thresholds,
)

INERT_FILE_HEADERS = {"content-disposition": "attachment", "content-security-policy": "sandbox; default-src 'none'"}
"""A file can be a valid image and a valid page or script at once."""


async def _checked_name(name: Annotated[str, Path(examples=["discs"])]) -> str:
    return SetReference.parse({"name": name}).name


async def _refuse_query(request: Request) -> None:
    if request.query_params:
        raise InvalidRequest(f"the URL has the query {quoted(request.url.query)}; fields go in the request's body")


async def _create_only(
    if_none_match: Annotated[str | None, Header(description="`*` refuses to replace a set that exists.")] = None,
) -> bool:
    return if_none_match == "*"


SetName = Annotated[str, Depends(_checked_name)]
CreateOnly = Annotated[bool, Depends(_create_only)]


def create_app(service: Service) -> FastAPI:
    api = APIRouter(prefix="/v1", responses=openapi.PROBLEMS, dependencies=[Depends(_refuse_query)])
    sets, settings = service.prompt_sets, service.settings

    @api.post("/detect", openapi_extra=openapi.DETECT_BODY)
    async def detect(request: Request) -> DetectResponse:
        """Find everything that looks like the `examples` or `clicks`, the named `classes`, or a `prompt_set`."""
        body = await read_message(DetectRequest, request, service)
        return await while_caller_waits(request, service.detect(body))

    @api.post("/interactions", openapi_extra=openapi.INTERACTIONS_BODY)
    async def detect_interactions(request: Request) -> InteractionResponse:
        """Find people who do things with objects."""
        body = await read_message(InteractionRequest, request, service)
        return await while_caller_waits(request, service.interactions(body))

    @api.get("/model")
    async def get_model() -> ModelInfo:
        return service.model

    @api.get("/prompt-sets")
    async def list_prompt_sets() -> PromptSetList:
        return await sets.list_all()

    @api.put("/prompt-sets/{name}", openapi_extra=openapi.EXAMPLE_IMAGES_BODY)
    async def put_prompt_set(name: SetName, create_only: CreateOnly, request: Request) -> PromptSet:
        """Create the set, or replace all that it holds."""
        body = await read_message(ExampleImages, request, service)
        return await while_caller_waits(
            request, sets.write(name, body.images, replace=True, create_only=create_only, classes=body.classes)
        )

    @api.get("/prompt-sets/{name}")
    async def get_prompt_set(name: SetName) -> PromptSet:
        return await sets.read(name)

    @api.delete("/prompt-sets/{name}", status_code=204)
    async def delete_prompt_set(name: SetName) -> None:
        await sets.delete(name)

    @api.post("/prompt-sets/{name}/examples", openapi_extra=openapi.EXAMPLE_IMAGES_BODY)
    async def add_examples(name: SetName, request: Request) -> PromptSet:
        body = await read_message(ExampleImages, request, service)
        return await while_caller_waits(request, sets.write(name, body.images, replace=False, classes=body.classes))

    @api.delete("/prompt-sets/{name}/examples/{id}")
    async def delete_example(name: SetName, example_id: Annotated[str, Path(alias="id")]) -> PromptSet:
        """Takes the id of an example or of an interaction."""
        return await sets.delete_example(name, example_id)

    @api.get("/prompt-sets/{name}/images/{sha256}", response_class=Response, responses=openapi.IMAGE_REPLY)
    async def get_image(name: SetName, sha256: str) -> Response:
        """A source image, as it was given."""
        data = await sets.image(name, ImageReference.parse({"sha256": sha256}).sha256)
        return Response(data, media_type="application/octet-stream", headers=INERT_FILE_HEADERS)

    @api.put("/prompt-sets/{name}/thresholds", openapi_extra=openapi.THRESHOLDS_BODY)
    async def put_thresholds(name: SetName, request: Request) -> PromptSet:
        """Replace all the set's thresholds."""
        return await sets.put_thresholds(name, (await read_message(Thresholds, request, service)).thresholds)

    @api.post("/prompt-sets/{name}/thresholds/suggest")
    async def suggest_thresholds(name: SetName, request: Request) -> SuggestedThresholds:
        """Work thresholds out from the set's own examples. Nothing is stored."""
        if (await read_bytes(request, service)).strip() not in (b"", b"{}"):
            raise InvalidRequest("this call takes no fields")
        return await while_caller_waits(request, sets.suggest_thresholds(name))

    @api.get("/prompt-sets/{name}/export", response_class=Response, responses=openapi.SET_FILE_REPLY)
    async def export_prompt_set(name: SetName) -> Response:
        """The set as one file, with its source images."""
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}.lookalike.json"
        file = await sets.export(name, settings.max_request_bytes)
        return Response(file, media_type="application/json", headers={"content-disposition": disposition})

    @api.post("/prompt-sets/{name}/import", openapi_extra=openapi.SET_FILE_BODY)
    async def import_prompt_set(name: SetName, create_only: CreateOnly, request: Request) -> PromptSet:
        """Create or replace the set from an exported file."""
        file = await read_uploaded_set(request, service)
        return await while_caller_waits(request, sets.import_file(name, file, create_only=create_only))

    app = FastAPIOffline(
        title="Lookalike",
        version=version("lookalike"),
        summary="Detection by example, and human-object interactions.",
        redoc_url=None,
        static_url=DOCS_FILES,
    )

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
    app.include_router(page_routes(service))
    app.add_middleware(Gate, settings, service.drain)
    answer_unknown_routes_with_problems(app)
    openapi.add_body_schemas(app)
    if settings.api_key:
        openapi.add_key_scheme(app)
    return app
