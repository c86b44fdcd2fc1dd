"""The routes that Label Studio calls, below /label-studio/{name}, where the name is a prompt set's."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from fastapi import APIRouter, BackgroundTasks, Request
from pydantic import ConfigDict, Field

from lookalike.quoting import quoted
from lookalike.service.api.label_studio.backend import Backend
from lookalike.service.api.label_studio.interface import Interface
from lookalike.service.api.label_studio.regions import Annotation, Task
from lookalike.service.api.label_studio.studio import StudioUnavailable
from lookalike.service.api.parsing import parsed
from lookalike.service.api.rest.bodies import read_message, while_caller_waits
from lookalike.service.core import Service
from lookalike.service.runtime.admission import Budget
from lookalike.service.schema.errors import InvalidRequest, NotFound, ServiceError
from lookalike.service.schema.json_text import parse_json
from lookalike.service.schema.messages import Message, Target

PREFIX = "/label-studio/"
MAX_TASKS = 8
"""Label Studio waits 100 s for any number. Given one answer to several tasks, it asks for each by itself."""
MAX_WAITING_EVENTS = 256

log = logging.getLogger(__name__)


class _Body(Message):
    model_config = ConfigDict(extra="ignore")


class _Setup(_Body):
    interface: str = Field(alias="schema")


class _OpenTask(Task):
    drafts: list[Annotation] = Field(default=[])


class _Params(_Body):
    context: Annotation | None = None
    """What was just drawn, in an interactive request."""


class _Predict(_Body):
    tasks: list[_OpenTask] = Field(min_length=1)
    label_config: str
    params: _Params = _Params()


class _Project(_Body):
    id: int
    label_config: str


class _Event(_Body):
    action: str
    project: Any = None
    task: Any = None
    annotation: Any = None
    """Their shapes depend on the action."""


class _Submitted(_Body):
    task: Task
    annotation: Annotation


class _Export(_Body):
    tasks: list[Task]


def label_studio_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix=PREFIX + "{name}", include_in_schema=False)
    if not service.settings.label_studio_url:

        @routes.api_route("/{call}", methods=["GET", "POST"], name="label_studio")
        async def refuse() -> None:
            raise NotFound("to serve Label Studio, set LOOKALIKE_LABEL_STUDIO_URL and LOOKALIKE_LABEL_STUDIO_TOKEN")

        return routes
    backend, events = Backend(service), Budget("label_studio_events", MAX_WAITING_EVENTS)

    @routes.get("/health", name="health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @routes.post("/setup")
    async def label_studio_setup(name: str, request: Request) -> dict[str, str]:
        """The address and the token that come with it are ignored."""
        held, body = await backend.held(_checked(name)), await read_message(_Setup, request, service)
        interface = await _interface(body.interface)
        if held.classes and held.classes.isdisjoint(interface.labels):
            raise InvalidRequest(f"the interface has none of the set's classes, {quoted(sorted(held.classes))}")
        return {"model_version": held.model_version}

    @routes.post("/predict")
    async def label_studio_predict(name: str, request: Request) -> dict[str, Any]:
        body = await read_message(_Predict, request, service)
        return {"results": await while_caller_waits(request, _predictions(backend, _checked(name), body))}

    @routes.post("/webhook", status_code=202)
    async def label_studio_webhook(name: str, request: Request, later: BackgroundTasks) -> dict[str, str]:
        """Label Studio waits one second for an answer, so the learning comes after it."""
        event = await read_message(_Event, request, service)
        if event.action not in ("ANNOTATION_CREATED", "ANNOTATION_UPDATED", "START_TRAINING"):
            return {"status": "ignored"}
        project = _Project.parse(event.project)
        interface = await _interface(project.label_config)
        request.scope["held"].enter_context(events.hold())
        if event.action == "START_TRAINING":
            later.add_task(_learn_project, backend, _checked(name), interface, project.id)
        else:
            submitted = _Submitted.parse(dict(event))
            task = Task(data=submitted.task.data, annotations=[submitted.annotation])
            later.add_task(_learn, backend, _checked(name), interface, [task])
        return {"status": "accepted"}

    return routes


def _checked(name: str) -> str:
    return Target.parse({"name": name}).name


async def _interface(text: str) -> Interface:
    return await parsed(len(text), partial(Interface.parse, text))


async def _predictions(backend: Backend, name: str, body: _Predict) -> list[Any]:
    held, interface, first = await backend.held(name), await _interface(body.label_config), body.tasks[0]
    if drawn := body.params.context:
        draft = Task(data={}, annotations=first.drafts).review or Annotation()
        return [await backend.suggest(held, interface, first.data, drawn.result or [], draft.result or [])]
    results = list[Any]()
    for task in body.tasks if len(body.tasks) <= MAX_TASKS else [first]:
        try:
            results.append(await backend.predict(held, interface, task.data))
        except (InvalidRequest, StudioUnavailable) as error:
            log.warning("No prediction for a task of Label Studio's: %s", error)  # which shows only the status
            if len(body.tasks) == 1:
                raise
            results.append([])
    return results


async def _learn(backend: Backend, name: str, interface: Interface, tasks: Sequence[Task]) -> None:
    """The answer has gone, so a failure can only be logged. Start Training makes up for it."""
    for task in tasks:
        try:
            if review := task.review:
                await backend.learn(name, interface, task.data, review.result or [])
        except ServiceError as error:
            log.warning("%s did not learn from an annotation of Label Studio's: %s", quoted(name), error)


async def _learn_project(backend: Backend, name: str, interface: Interface, project: int) -> None:
    try:
        with ExitStack() as buffers:
            text = await backend.studio.export(project, buffers)
            export = await parsed(len(text), lambda: _Export.parse({"tasks": parse_json(text, "the export")}))
    except ServiceError as error:
        log.warning("%s did not learn from Label Studio's project %d: %s", quoted(name), project, error)
        raise
    await _learn(backend, name, interface, export.tasks)
