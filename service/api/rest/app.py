"""The HTTP application: the API, its description, the page, health and metrics."""

from importlib.metadata import version

from fastapi import FastAPI, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lookalike.service.api.label_studio.routes import label_studio_routes
from lookalike.service.api.rest import openapi
from lookalike.service.api.rest.gate import DOCS_FILES, Gate
from lookalike.service.api.rest.problems import answer_unknown_routes_with_problems
from lookalike.service.api.rest.routes import api_routes
from lookalike.service.api.web.routes import page_routes
from lookalike.service.core import Service


def create_app(service: Service) -> FastAPI:
    """A route's name is its `operation` in logs and metrics."""
    settings = service.settings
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

    app.include_router(api_routes(service))
    app.include_router(page_routes(service))
    app.include_router(label_studio_routes(service))
    app.add_middleware(Gate, settings, service.drain)
    answer_unknown_routes_with_problems(app)
    openapi.add_body_schemas(app)
    if settings.api_key:
        openapi.add_key_scheme(app)
    return app
