"""`lookalike label`: from a folder of images to a folder of labels."""

import asyncio
import hashlib
import io
import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from lookalike.client.calls import AsyncClient
from lookalike.client.doings import people_doing
from lookalike.client.drawing import draw_detections
from lookalike.client.failures import TimedOut
from lookalike.client.notices import require_counts
from lookalike.datasets.formats import coco, cvat, label_studio, tables, yolo
from lookalike.datasets.predictions import Entry, Predictions
from lookalike.labelling.job import LabelJob
from lookalike.labelling.output_folder import OutputFolder
from lookalike.labelling.photos import UNWRITABLE, copy_names, find_images, upright_copy
from lookalike.service.schema.errors import Fault, InvalidRequest, TooLarge
from lookalike.service.schema.messages import DetectRequest, DetectResponse, InteractionRequest

log = logging.getLogger(__name__)

FORMATS = {"coco": coco, "yolo": yolo, "cvat": cvat, "label-studio": label_studio, "csv": tables}
MAX_FILE_BYTES = 2**31
"""No server takes more, so a larger file is not even read."""
PROGRESS_EVERY_S = 30
"""Where there is no terminal to draw a bar on."""


class _BadFile(Exception):
    """Fails one file, and not the run."""


async def label_folder(job: LabelJob) -> int:
    """Returns the number of files that failed."""
    (InteractionRequest if job.wants_interactions else DetectRequest).parse({"image": b"", **job.search})
    sources, errors = find_images(job.folder)
    if not sources:
        raise ValueError(f"{job.folder} holds no images")
    if job.sample and job.sample < len(sources):
        sources = [sources[index * len(sources) // job.sample] for index in range(job.sample)]
    async with AsyncClient(**job.connection) as client:
        prompt, set_version = await _prompt(client, job)
        with closing(OutputFolder(job.output, overwrite=job.overwrite)) as output:
            run = _Run(job, client, output, prompt, set_version, errors)
            await run.detect_all(sources)
            run.write()
    return len(errors)


async def _prompt(client: AsyncClient, job: LabelJob) -> tuple[str, int | None]:
    """A digest of all but the image that decides a result, and the version of the prompt set."""
    # Not the version alone, which another store's set of this name may share.
    prompt_set = await client.get_prompt_set(job.prompt_set) if job.prompt_set else None
    model = await client.get_model()
    parts = [job.search, prompt_set and prompt_set.model_dump(), model.model_dump(), version("lookalike")]
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
    return digest, prompt_set.version if prompt_set else None


class _Run:
    def __init__(
        self,
        job: LabelJob,
        client: AsyncClient,
        output: OutputFolder,
        prompt: str,
        set_version: int | None,
        errors: dict[str, str],
    ) -> None:
        self._job, self._client, self._output = job, client, output
        self._prompt, self._set_version, self._errors = prompt, set_version, errors
        # Formats that are in the folder already are written again, or they would no longer match its images.
        self._formats = [each for name, each in FORMATS.items() if name in job.formats or output.wrote(each.MAIN_FILE)]
        self._copies = job.copy_images and self._formats != [tables]
        self._names: dict[str, str] = {}
        self._drawings: dict[str, str] = {}
        self._sha256: dict[str, str] = {}
        """Of each file that has a result."""
        self._counts, self._warnings, self._resumed = Counter[str](), Counter[str](), 0

    async def detect_all(self, sources: list[str]) -> None:
        self._names = copy_names(sources) if self._copies else self._own_names(sources)
        if self._job.draw:
            self._drawings = {source: f"drawn/{Path(name).stem}.jpg" for source, name in copy_names(sources).items()}
        # Now, and not after hours of work. Each file is checked again as it is written.
        paths = [path for each in self._formats for path, _ in each.files(Predictions([], list, ""))]
        paths += map(yolo.label_file, self._names.values()) if yolo in self._formats else []
        self._output.check_free(
            [*paths, *self._drawings.values(), tables.COUNTS_FILE], self._copy_paths(list(self._names)) or []
        )

        waiting, logged_at = iter(self._names), time.monotonic()

        async def work() -> None:
            nonlocal logged_at
            for source in waiting:
                try:
                    await self._label(source)
                except _BadFile as error:
                    self._fail(source, str(error))
                bar.update()
                if bar.disable and time.monotonic() > logged_at + PROGRESS_EVERY_S:
                    logged_at = time.monotonic()
                    log.info("%d of %d images", len(self._sha256) + len(self._errors), len(sources))

        with logging_redirect_tqdm(), tqdm(total=len(self._names), unit="image", disable=None) as bar:
            workers = [asyncio.create_task(work()) for _ in range(self._job.concurrency)]
            try:
                await asyncio.gather(*workers)
            except BaseException:
                for worker in workers:
                    worker.cancel()
                log.warning("Stopped. %d results are kept, and the same command goes on from them", len(self._sha256))
                raise

    def write(self) -> None:
        if not self._sha256:  # and whatever an earlier run wrote is left alone
            raise ValueError(f"none of the files in {self._job.folder} could be labelled")
        predictions = Predictions(sorted(self._counts), self._entries, self._job.image_url)
        counts = tables.count_table(predictions.classes, self._entries(), self._errors)
        self._output.replace_labels(
            chain([(tables.COUNTS_FILE, counts)], *(each.files(predictions) for each in self._formats)),
            drawings=[path for source, path in self._drawings.items() if source in self._sha256],
            copies=self._copy_paths(list(self._sha256)),
        )
        self._output.forget_other_prompts(self._prompt)

        for warning, count in self._warnings.most_common(5):
            log.warning("For %d of the images: %s", count, warning)
        found = ", ".join(f"{count:,} {label}" for label, count in self._counts.most_common(10))
        resumed = f" ({self._resumed:,} done before)" if self._resumed else ""
        log.info("Labelled %s images%s into %s: %s", f"{len(self._sha256):,}", resumed, self._job.output, found)
        if self._errors:
            log.error("%d failed, and are listed in %s", len(self._errors), self._job.output / tables.COUNTS_FILE)

    async def _label(self, source: str) -> None:
        data, sha256 = await asyncio.to_thread(_read, self._job.folder / source)
        result = self._output.result(sha256, self._prompt)
        self._resumed += result is not None
        if result is None:
            result = await self._detect(data)
            self._output.keep_result(sha256, self._prompt, result)
        path = f"images/{self._names[source]}"
        if self._copies and not self._output.has_copy(path, sha256):
            self._output.write_copy(path, sha256, await _made(upright_copy, data, path))
        if self._job.draw:
            self._output.write_drawing(self._drawings[source], await _made(_drawing, data, result))
        self._sha256[source] = sha256
        self._counts.update(result.counts)
        self._warnings.update(result.warnings)

    async def _detect(self, data: bytes) -> DetectResponse:
        try:
            result = await self._ask(data)
        except (InvalidRequest, Fault) as error:
            if isinstance(error, Fault | TooLarge) or error.field in ("image", "region"):
                raise _BadFile(error.reason if error.field == "image" else str(error)) from error
            raise  # the prompt is at fault, so every file would fail
        except TimedOut as error:  # a photo that needs many tiles must not hold up the rest on every run
            raise _BadFile(f"{error}; raise --timeout-s, or lower --concurrency") from error
        require_counts(result)
        if result.prompt_set_version != self._set_version:
            raise ValueError(f"the prompt set {self._job.prompt_set!r} changed during the run; start it again")
        return result

    async def _ask(self, data: bytes) -> DetectResponse:
        if self._job.wants_interactions:
            return people_doing(await self._client.interactions(data, **self._job.search), self._job.search)
        return await self._client.detect(data, **self._job.search)

    def _own_names(self, sources: list[str]) -> dict[str, str]:
        """Where labels refer to the user's files themselves."""
        stems = Counter(yolo.label_file(source).casefold() for source in sources)
        for source in sources if self._formats != [tables] else []:
            if UNWRITABLE.search(source):
                self._fail(source, "a label file cannot hold this name; rename it, or leave out --no-images")
            elif stems[yolo.label_file(source).casefold()] > 1 and (yolo in self._formats or cvat in self._formats):
                self._fail(source, "another image has the same stem; rename it, or leave out --no-images")
        return {source: source for source in sources if source not in self._errors}

    def _fail(self, source: str, error: str) -> None:
        self._errors[source] = error
        log.warning("%r: %s", source, error)

    def _copy_paths(self, sources: list[str]) -> set[str] | None:
        return {f"images/{self._names[source]}" for source in sources} if self._copies else None

    def _entries(self) -> Iterator[Entry]:
        for source in sorted(self._sha256, key=self._names.__getitem__):
            result = self._output.result(self._sha256[source], self._prompt)
            assert result is not None
            yield Entry(source, self._names[source], result)


async def _made(make: Callable[..., bytes], *arguments: object) -> bytes:
    """A server with higher limits may have read an image that cannot be read here."""
    try:
        return await asyncio.to_thread(make, *arguments)
    except (OSError, ValueError) as error:
        raise _BadFile(f"no copy could be made: {error}") from error


def _drawing(data: bytes, result: DetectResponse) -> bytes:
    file = io.BytesIO()
    draw_detections(data, result).save(file, "JPEG", quality=85)
    return file.getvalue()


def _read(path: Path) -> tuple[bytes, str]:
    try:
        if not path.is_file():
            raise _BadFile("it is not a file, or is a link to one that has gone")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _BadFile(f"the file has more than the limit of {MAX_FILE_BYTES:,} bytes")
        data = path.read_bytes()
    except OSError as error:
        raise _BadFile(f"the file cannot be read: {error.strerror}") from error
    return data, hashlib.sha256(data).hexdigest()
