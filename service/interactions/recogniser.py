"""Interactions in one image: from a file, words and boxes in pixels to the reply. Not thread-safe."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR, SHIPPED_INTERACTIONS
from lookalike.models.inp_cc.suppression import DUPLICATE_IOU
from lookalike.models.overlap import iou
from lookalike.models.towers.source import file_sha256
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.example_checks import capped
from lookalike.service.detection.geometry import to_fractions, to_pixels
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.pins import pin
from lookalike.service.detection.pipeline import search
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import embed, gather_prompts
from lookalike.service.detection.replies import DEFAULT_MAX_DETECTIONS
from lookalike.service.interactions import taught
from lookalike.service.interactions.clip_design import ClipNetwork
from lookalike.service.interactions.network import Given, ModelFolder, Network, Pairs
from lookalike.service.interactions.pair_design import PairNetwork
from lookalike.service.interactions.questions import Question, Questions, skipped
from lookalike.service.runtime.model_cache import digest
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import (
    MAX_GIVEN_BOXES,
    MAX_LABELS_PER_DETECTION,
    Interaction,
    InteractionRequest,
    InteractionResponse,
    StoredInteraction,
)
from lookalike.service.settings import Settings

VECTOR_FORMAT = 1
"""Raise this when the parts of an example's vector change: stored interactions are then encoded again."""
MAX_SCORES = 20_000_000
"""Pairs times questions, in one request."""
LEAST_OBJECT_SCORE = 0.05
GUESS_SHARE = 0.9
"""A guess scores at most this share of the default threshold."""
CROWDED = "the image has more people or objects than the model weighs at a time; ask about the rest by their boxes"


class Answer(NamedTuple):
    score: float
    spelt: tuple[str, str]
    boxes_24: np.ndarray


class Recogniser:
    def __init__(self, settings: Settings, detector: Detector) -> None:
        self._detector, self.words = detector, detector.words
        folder = ModelFolder(settings.interaction_model or SHIPPED_INTERACTIONS)
        self.name, self._config, self.default_threshold = folder.name, folder.config, folder.config.threshold
        self.fingerprint = digest(file_sha256(folder.checkpoint), detector.fingerprint, f"{VECTOR_FORMAT}")
        served = file_sha256((settings.model or SHIPPED_DETECTOR) / CHECKPOINT_FILE)
        design = folder.config.design
        self.network: Network
        if design.kind == "clip":
            self.network = ClipNetwork(folder, settings, self.words)
        elif design.detector == served:
            self.network = PairNetwork(folder, settings, lambda image: (detector.engine, image.maps), self.words)
        elif design.detector == file_sha256(SHIPPED_DETECTOR / CHECKPOINT_FILE):
            # Beside another detector, the shipped one is loaded too, once interactions are first asked for.
            own = cache(partial(Detector, settings.model_copy(update={"model": None, "feature_cache_bytes": 0})))
            self.network = PairNetwork(
                folder, settings, lambda image: (own().engine, own().images.encode(image.file).maps), self.words
            )
        else:
            raise ValueError(f"{folder.path} was trained on another detector: name that one with --model")

    def embed_to_store(self, image: EncodedImage, examples: Sequence[StoredInteraction], field: str) -> np.ndarray:
        sides = [
            _fractions([getattr(each, side) for each in examples], image, f"{field}interactions", f".{side}")
            for side in ("person_box", "object_box")
        ]
        things = [taught.object_example(each, each.object) for each in examples]
        return taught.packed(
            self.network.traits(image, np.stack(sides, 1)), embed(self._detector, image, things, with_fits=True)
        )

    def recognise(self, request: InteractionRequest, stored: ClassList, shown: taught.Taught) -> InteractionResponse:
        image, examples = self._detector.images.encode(request.image), request.examples or []
        people_N4, objects_N4 = (
            None if boxes is None else np.unique(_fractions(boxes, image, field), axis=0)
            for field, boxes in (("person_boxes", request.person_boxes), ("object_boxes", request.object_boxes))
        )
        drawn = ClassList.of(examples, embed(self._detector, image, examples))
        reader = Questions(self.network, self._config.vocabulary, shown, [*(drawn.positives | stored.positives)])
        by_label = defaultdict[str | None, list[Question]](list)
        for question in (asked := reader.of(request.queries)):
            by_label[question.thing.label].append(question)
        if (count := len(by_label.keys() - {None})) > MAX_LABELS_PER_DETECTION:
            limit = MAX_LABELS_PER_DETECTION
            raise InvalidRequest(f"{count:,} objects would be found by example; the limit is {limit}", "queries")

        threshold = self.default_threshold if request.threshold is None else request.threshold
        limit, answers, warnings = request.max_detections or DEFAULT_MAX_DETECTIONS, list[Answer](), list[str]()
        nothing_given = any(boxes is not None and not len(boxes) for boxes in (people_N4, objects_N4))
        budget = TileBudget.of(self._detector.config)
        for label, questions in {} if nothing_given else by_label.items():
            objects = None if objects_N4 is None else Given(objects_N4, np.ones(len(objects_N4)))
            if label is not None:
                sources = drawn, (stored if label in drawn.positives or label in stored.positives else shown.objects)
                objects = self._by_example(image, label, sources, objects_N4, warnings, budget)
            pairs = self.network.pairs(image, people_N4, objects) if objects is None or len(objects[0]) else None
            if pairs is not None:
                exact = people_N4 is not None and objects_N4 is not None
                answers += self._best(pairs, questions, threshold, limit + 1, exact=exact)
                warnings += [CROWDED] * pairs.crowded
        answers.sort(key=lambda answer: (-answer.score, answer.spelt))
        if len(answers) > limit:
            warnings.append(f"more interactions were found, and max_detections keeps the best {limit}")
        truncated, warnings = bool(warnings), list(dict.fromkeys(warnings)) + capped(list(reader.warnings))
        if drawn.marks.negative_N.any() and by_label.keys() <= {None}:
            warnings.append("the negative examples were not used: they apply only to objects that are found by example")
        guesses_pass = threshold < GUESS_SHARE * self.default_threshold
        return InteractionResponse(
            width=image.width,
            height=image.height,
            interactions=[_interaction(answer, image) for answer in answers[:limit]],
            truncated=truncated,
            warnings=warnings + image.warnings,
            model=self.name,
            threshold=threshold,
            prompt_set_version=None,
            skipped_queries=skipped(request.queries or [], [each for each in asked if each.sure or guesses_pass]),
        )

    def _by_example(
        self,
        image: EncodedImage,
        label: str,
        sources: Sequence[ClassList],
        given_N4: np.ndarray | None,
        caps: list[str],
        budget: TileBudget,
    ) -> Given:
        """Each label is looked for alone, so that its scores do not depend on what else is asked."""
        others = {name for classes in sources for name in classes.positives} - {label}
        drawn, stored = (classes.only(label, others) for classes in sources)
        prompts = gather_prompts(self._detector, drawn, stored, sha256=image.sha256)
        found, crowded = search(self._detector, image, prompts, LEAST_OBJECT_SCORE, budget=budget)
        boxes_N4, scores_N, _ = pin(found, prompts.pins, self._detector.config.pinning)
        if given_N4 is not None:
            return Given(given_N4, ((iou(given_N4, boxes_N4) > DUPLICATE_IOU) * scores_N).max(1, initial=0))
        if crowded or (scores_N[MAX_GIVEN_BOXES:] >= self._detector.default_threshold).any():
            caps.append(f"there are too many of {label!r} to weigh them all; the limit is {MAX_GIVEN_BOXES}")
        return Given(boxes_N4[:MAX_GIVEN_BOXES], scores_N[:MAX_GIVEN_BOXES])

    def _scores(self, pairs: Pairs, questions: Sequence[Question]) -> np.ndarray:
        """[P, C]: that the pair interacts, that this is its object, and that this is what it does."""
        if (count := len(pairs.boxes_P24)) * len(questions) > MAX_SCORES:
            raise InvalidRequest(
                f"{count:,} pairs of boxes and {len(questions):,} queries make too many scores; "
                f"the limit is {MAX_SCORES:,}"
            )
        scores_PC = np.ones((count, len(questions)), np.float32)
        named = [at for at, each in enumerate(questions) if each.verb.text is not None]
        if named:
            asked = [(questions[at].verb.text or "", questions[at].thing.text) for at in named]
            scores_PC[:, named] = self.network.probabilities(pairs, asked)
        if shown := [at for at, each in enumerate(questions) if each.verb.examples_V is not None]:
            like_PC = taught.probabilities(pairs.traits_PV, np.array([questions[at].verb.examples_V for at in shown]))
            scores_PC[:, shown] = np.where(np.isin(shown, named), (scores_PC[:, shown] + like_PC) / 2, like_PC)
        index = {thing: at for at, thing in enumerate(self._config.vocabulary.objects)}
        objects_PK = np.pad(pairs.objects_PK, ((0, 0), (0, 1)), constant_values=1)
        scores_PC *= objects_PK[:, [index.get(each.thing.text or "", -1) for each in questions]]
        share_C = [1 if each.sure else GUESS_SHARE * self.default_threshold for each in questions]
        return scores_PC * pairs.confidence_P[:, None] * np.array(share_C, np.float32)

    def _best(
        self, pairs: Pairs, questions: Sequence[Question], threshold: float, count: int, *, exact: bool
    ) -> list[Answer]:
        """At least `count`, if there are so many. With `exact`, boxes that overlap are still different ones."""
        scores_PC, tried = self._scores(pairs, questions).astype(float), 2 * count
        passing_N = np.flatnonzero(scores_PC >= threshold)
        while True:  # suppression only looks upwards, so it need only see the best
            best_N = passing_N
            if tried < len(passing_N):
                best_N = passing_N[np.argpartition(-scores_PC.ravel()[passing_N], tried)[:tried]]
            pair_N, question_N, answers = *np.divmod(np.sort(best_N), len(questions)), []
            for column in np.unique(question_N):
                rows = pair_N[question_N == column]
                boxes_M24, scores_M = pairs.boxes_P24[rows], scores_PC[rows, column]
                order_M = np.argsort(-scores_M, stable=True)
                if exact:
                    kept = order_M[np.unique(boxes_M24[order_M], axis=0, return_index=True)[1]]
                else:
                    kept = np.flatnonzero(self.network.distinct(boxes_M24, scores_M))
                answers += [Answer(scores_M[row], questions[column].spelt, boxes_M24[row]) for row in kept]
            if len(answers) >= count or len(best_N) == len(passing_N):
                return answers
            tried *= 4


def _fractions(boxes: Sequence[Sequence[float]], image: EncodedImage, field: str, part: str = "") -> np.ndarray:
    try:
        return to_fractions(boxes, image.width, image.height, field)
    except InvalidRequest as error:
        raise InvalidRequest(error.reason, error.field and error.field.removesuffix(".box") + part) from None


def _interaction(answer: Answer, image: EncodedImage) -> Interaction:
    (verb, thing), (person_box, object_box) = answer.spelt, to_pixels(answer.boxes_24, image.width, image.height)
    return Interaction(verb=verb, object=thing, score=answer.score, person_box=person_box, object_box=object_box)
