"""The REST routes."""

from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Path, Request

from lookalike.service.core import Service
from lookalike.service.messages import DetectResponse, PromptSet, PromptSetList, SetReference
from lookalike.service.rest.bodies import read_detect_request, read_example_images
from lookalike.service.rest.openapi import DETECT_BODY, EXAMPLE_IMAGES_BODY, PROBLEMS, add_body_schemas
from lookalike.service.rest.problems import answer_errors_with_problems
from lookalike.service.settings import Settings


async def _checked_name(name: Annotated[str, Path(examples=["discs"])]) -> str:
    return SetReference.parse({"name": name}).name


SetName = Annotated[str, Depends(_checked_name)]


def create_app(service: Service, settings: Settings) -> FastAPI:
    api, sets, max_bytes = APIRouter(prefix="/v1", responses=PROBLEMS), service.prompt_sets, settings.max_request_bytes

    @api.post("/detect", openapi_extra=DETECT_BODY)
    async def detect(request: Request) -> DetectResponse:
        """Find everything that looks like the `examples` drawn on the image, those of a `prompt_set`, or both."""
        return await service.detect(await read_detect_request(request, max_bytes))

    @api.get("/prompt-sets")
    async def list_prompt_sets() -> PromptSetList:
        return await sets.list_all()

    @api.put("/prompt-sets/{name}", openapi_extra=EXAMPLE_IMAGES_BODY)
    async def put_prompt_set(name: SetName, request: Request) -> PromptSet:
        """Create the set, or replace all its examples."""
        return await sets.write(name, await read_example_images(request, max_bytes), replace=True)

    @api.get("/prompt-sets/{name}")
    async def get_prompt_set(name: SetName) -> PromptSet:
        return await sets.read(name)

    @api.delete("/prompt-sets/{name}", status_code=204)
    async def delete_prompt_set(name: SetName) -> None:
        await sets.delete(name)

    @api.post("/prompt-sets/{name}/examples", openapi_extra=EXAMPLE_IMAGES_BODY)
    async def add_examples(name: SetName, request: Request) -> PromptSet:
        return await sets.write(name, await read_example_images(request, max_bytes), replace=False)

    @api.delete("/prompt-sets/{name}/examples/{id}")
    async def delete_example(name: SetName, example_id: Annotated[str, Path(alias="id")]) -> PromptSet:
        return await sets.delete_example(name, example_id)

    app = FastAPI(title="Lookalike", version=version("lookalike"), summary="Detection by example.", redoc_url=None)

    @app.get("/healthz")
    @app.get("/readyz")
    async def health() -> dict[str, str]:
        """The service listens only once its model is loaded."""
        return {"status": "ok"}

    app.include_router(api)
    answer_errors_with_problems(app)
    add_body_schemas(app)
    return app
