"""`lookalike label`: from a folder of images and videos to a folder of labels."""

import asyncio
import hashlib
import io
import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from lookalike.client.calls import AsyncClient
from lookalike.client.doings import people_doing
from lookalike.client.drawing import draw_detections
from lookalike.client.failures import TimedOut
from lookalike.client.notices import require_counts
from lookalike.datasets.formats import coco, cvat, label_studio, ppdm, tables, yolo
from lookalike.datasets.predictions import Entry, Files, Moment, Predictions
from lookalike.labelling.job import LabelJob
from lookalike.labelling.output_folder import OutputFolder, Result
from lookalike.labelling.photos import UNWRITABLE, upright_copy
from lookalike.labelling.pictures import Picture, Pictures
from lookalike.labelling.ranking import doubt
from lookalike.labelling.splits import VAL_SHARE, validation_names
from lookalike.service.schema.errors import Fault, InvalidRequest, TooLarge
from lookalike.service.schema.messages import DetectRequest, DetectResponse, InteractionRequest, PromptSet

log = logging.getLogger(__name__)

FORMATS = {"coco": coco, "yolo": yolo, "cvat": cvat, "label-studio": label_studio, "csv": tables, "ppdm": ppdm}
MAX_FILE_BYTES = 2**31
"""No server takes more, so a larger file is not even read."""
PROGRESS_EVERY_S = 30
"""Where there is no terminal to draw a bar on."""


class _BadFile(Exception):
    """Fails one file, and not the run."""


class _Done(NamedTuple):
    source: str
    moment: Moment | None
    sha256: str
    drawing: str
    doubt: float
    reviewed: bool


async def label_folder(job: LabelJob) -> int:
    """Returns the number of files that failed."""
    (InteractionRequest if job.wants_interactions else DetectRequest).parse({"image": b"", **job.search})
    errors = dict[str, str]()
    pictures = Pictures(job, partial(_fail, errors))
    async with AsyncClient(**job.connection) as client:
        prompt, prompt_set = await _prompt(client, job)
        with closing(OutputFolder(job.output, overwrite=job.overwrite)) as output:
            run = _Run(job, client, output, prompt, prompt_set, errors)
            await run.detect_all(pictures)
            run.write()
    return len(errors)


def _fail(errors: dict[str, str], source: str, error: str) -> None:
    errors[source] = error
    log.warning("%r: %s", source, error)


async def _prompt(client: AsyncClient, job: LabelJob) -> tuple[str, PromptSet | None]:
    """A digest of all but the image that decides a result, and the prompt set."""
    # Not the version alone, which another store's set of this name may share.
    prompt_set = await client.get_prompt_set(job.prompt_set) if job.prompt_set else None
    model = await client.get_model()
    parts: list[object] = [job.search, prompt_set and prompt_set.model_dump(), model.model_dump(), version("lookalike")]
    parts += ["with objects"] if job.wants_interactions else []
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
    return digest, prompt_set


class _Run:
    def __init__(
        self,
        job: LabelJob,
        client: AsyncClient,
        output: OutputFolder,
        prompt: str,
        prompt_set: PromptSet | None,
        errors: dict[str, str],
    ) -> None:
        self._job, self._client, self._output = job, client, output
        self._prompt, self._errors = prompt, errors
        self._set_version = prompt_set.version if prompt_set else None
        # Formats that are in the folder already are written again, or they would no longer match its images.
        self._formats = [each for name, each in FORMATS.items() if name in job.formats or output.wrote(each.MAIN_FILE)]
        self._copies = job.copy_images and self._formats != [tables]
        self._complete = {each.image_sha256 for each in prompt_set.complete_images} if prompt_set else set()
        self._held = set[str]()
        """The digests of the set's images. A run that needs no copies makes none for a set with no sign of a review."""
        if prompt_set and (self._copies or self._complete):
            self._held = self._complete.union(each.image_sha256 for each in prompt_set.examples)
        self._done: dict[str, _Done] = {}
        """By what labels call it."""
        self._counts, self._warnings, self._resumed = Counter[str](), Counter[str](), 0

    async def detect_all(self, pictures: Pictures) -> None:
        if not self._copies and self._formats != [tables]:
            self._refuse_own_names(pictures)
        # Now, and not after hours of work. Each file is checked again as it is written.
        names = list(pictures.images.values() if self._copies else pictures.images)
        paths = [path for path, _ in self._files()]
        paths += map(yolo.label_file, names) if yolo in self._formats else []
        paths += map(_drawing_path, pictures.images.values()) if self._job.draw else []
        self._output.check_free(paths, self._copy_paths(names) or [])

        waiting, taking, logged_at = iter(pictures), asyncio.Lock(), time.monotonic()

        async def take() -> Picture | None:
            async with taking:
                return await asyncio.to_thread(next, waiting, None)

        async def work() -> None:
            nonlocal logged_at
            while picture := await take():
                try:
                    await self._label(picture)
                except _BadFile as error:
                    frame = f"frame {picture.moment.frame}: " if picture.moment else ""
                    _fail(self._errors, picture.source, f"{frame}{error}")
                bar.update()
                if bar.disable and time.monotonic() > logged_at + PROGRESS_EVERY_S:
                    logged_at = time.monotonic()
                    log.info("%d of %d images", len(self._done) + len(self._errors), pictures.expected)

        with logging_redirect_tqdm(), tqdm(total=pictures.expected, unit="image", disable=None) as bar:
            workers = [asyncio.create_task(work()) for _ in range(self._job.concurrency)]
            try:
                await asyncio.gather(*workers)
            except BaseException:
                for worker in workers:
                    worker.cancel()
                log.warning("Stopped. %d results are kept, and the same command goes on from them", len(self._done))
                raise

    def write(self) -> None:
        if not self._done:  # and whatever an earlier run wrote is left alone
            raise ValueError(f"none of the files in {self._job.source} could be labelled")
        self._output.replace_labels(
            self._files(),
            drawings=[done.drawing for done in self._done.values() if self._job.draw],
            copies=self._copy_paths(self._done),
        )
        self._output.forget_other_prompts(self._prompt)

        for warning, count in self._warnings.most_common(5):
            log.warning("For %d of the images: %s", count, warning)
        found = ", ".join(f"{count:,} {label}" for label, count in self._counts.most_common(10))
        resumed = f" ({self._resumed:,} done before)" if self._resumed else ""
        log.info("Labelled %s images%s into %s: %s", f"{len(self._done):,}", resumed, self._job.output, found)
        if self._errors:
            log.error("%d failed, and are listed in %s", len(self._errors), self._job.output / tables.COUNTS_FILE)

    def _files(self) -> Files:
        job = self._job
        twins = {name: done.source if done.moment else done.sha256 for name, done in self._done.items()}
        predictions = Predictions(
            classes=sorted(self._counts),
            doubts={name: done.doubt for name, done in self._done.items()},
            reviewed={name for name, done in self._done.items() if done.reviewed},
            entry=self._entry,
            validation=validation_names(twins, job.val_share or VAL_SHARE),
            has_splits=job.val_share is not None,
            has_videos=any(done.moment for done in self._done.values()),
            has_interactions=job.wants_interactions,
            has_masks=bool(job.search.get("masks")),
            scale=job.scale,
            yolo_task=job.yolo_task,
            image_url=job.image_url,
        )
        classes, has_videos = predictions.classes, predictions.has_videos
        yield (
            tables.COUNTS_FILE,
            tables.count_table(classes, predictions.entries(), self._errors, has_videos=has_videos),
        )
        yield tables.REVIEW_FILE, tables.review_table(predictions)
        for each in self._formats:
            yield from each.files(predictions)

    async def _label(self, picture: Picture) -> None:
        data, sha256 = await asyncio.to_thread(_read, self._job.folder, picture)
        result = self._output.result(sha256, self._prompt)
        self._resumed += result is not None
        name = picture.copy_name if self._copies or picture.moment else picture.source
        path, drawing, copy = f"images/{name}", _drawing_path(picture.copy_name), None
        if result is None:
            # A review is made on the copy, and the set gives its boxes back only for that very file.
            with suppress(_BadFile):  # the search, or else the writing of the copy, names the cause
                copy = await _made(upright_copy, data, picture.copy_name) if self._held else None
            copy_sha256 = copy and hashlib.sha256(copy).hexdigest()
            result = await self._detect(copy if copy and copy_sha256 in self._held else data)
            if not (self._job.wants_interactions or self._job.search.get("classes")):  # which no review covers
                result.reviewed = (copy_sha256 if copy_sha256 in self._held else sha256) in self._complete
            self._output.keep_result(sha256, self._prompt, result)
        if self._copies and not self._output.has_copy(path, sha256):
            self._output.check_free([], [path])
            self._output.write_copy(path, sha256, copy or await _made(upright_copy, data, path))
        if self._job.draw:
            self._output.write_drawing(drawing, await _made(_drawing, data, result))
        self._done[name] = _Done(picture.source, picture.moment, sha256, drawing, doubt(result), result.reviewed)
        self._counts.update(result.counts)
        self._warnings.update(result.warnings)

    async def _detect(self, data: bytes) -> Result:
        try:
            result = await self._ask(data)
        except (InvalidRequest, Fault) as error:
            if isinstance(error, Fault | TooLarge) or error.field in ("image", "region"):
                raise _BadFile(error.reason if error.field == "image" else str(error)) from error
            raise  # the prompt is at fault, so every file would fail
        except TimedOut as error:  # a photo that needs many tiles must not hold up the rest on every run
            raise _BadFile(f"{error}; raise --timeout-s, or lower --concurrency") from error
        if result.prompt_set_version != self._set_version:
            raise ValueError(f"the prompt set {self._job.prompt_set!r} changed during the run; start it again")
        return result

    async def _ask(self, data: bytes) -> Result:
        search = self._job.search
        if not self._job.wants_interactions:
            require_counts(found := await self._client.detect(data, **search))
            return Result(**dict(found))
        reply = await self._client.interactions(data, **search)
        if not (search["queries"] or search["actions"]):  # the set or the model chose the questions
            pairs = dict.fromkeys((each.verb, each.object) for each in reply.interactions)
            search = search | {"queries": [{"verb": verb, "object": thing} for verb, thing in pairs]}
        return Result(**dict(people_doing(reply, search)), interactions=reply.interactions)

    def _refuse_own_names(self, pictures: Pictures) -> None:
        """Those that labels cannot refer to, where they refer to the user's files themselves."""
        stems = Counter(yolo.label_file(source).casefold() for source in pictures.images)
        for source in pictures.videos:
            _fail(self._errors, source, "labels need its frames as files; leave out --no-images, or pass --no-videos")
        for source in pictures.images:
            if UNWRITABLE.search(source):
                _fail(self._errors, source, "a label file cannot hold this name; rename it, or leave out --no-images")
            elif stems[yolo.label_file(source).casefold()] > 1 and (yolo in self._formats or cvat in self._formats):
                _fail(self._errors, source, "another image has the same stem; rename it, or leave out --no-images")
        pictures.images = {source: name for source, name in pictures.images.items() if source not in self._errors}
        pictures.videos = {}

    def _copy_paths(self, names: Iterable[str]) -> set[str] | None:
        return {f"images/{name}" for name in names} if self._copies else None

    def _entry(self, name: str) -> Entry:
        done = self._done[name]
        result = self._output.result(done.sha256, self._prompt)
        assert result is not None
        if self._job.wants_interactions:  # a pair that no query named is counted only where it was found
            result.counts = dict.fromkeys(self._counts, 0) | result.counts
        return Entry(done.source, name, result, done.moment, result.interactions)


def _drawing_path(copy_name: str) -> str:
    return f"drawn/{Path(copy_name).stem}.jpg"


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


def _read(folder: Path, picture: Picture) -> tuple[bytes, str]:
    data = _file_content(folder / picture.source) if picture.data is None else picture.data
    return data, hashlib.sha256(data).hexdigest()


def _file_content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise _BadFile("it is not a file, or is a link to one that has gone")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _BadFile(f"the file has more than the limit of {MAX_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise _BadFile(f"the file cannot be read: {error.strerror}") from error
