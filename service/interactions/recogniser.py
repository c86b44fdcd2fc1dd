"""Interactions in one image: from a file, words and boxes in pixels to the reply. Not thread-safe."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR, SHIPPED_INTERACTIONS
from lookalike.models.inp_cc.suppression import DUPLICATE_IOU
from lookalike.models.overlap import iou
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.towers.source import file_sha256
from lookalike.service.detection.classes import ClassList
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.example_checks import capped
from lookalike.service.detection.geometry import to_fractions
from lookalike.service.detection.images import EncodedImage
from lookalike.service.detection.pins import pin
from lookalike.service.detection.pipeline import search
from lookalike.service.detection.planning import TileBudget
from lookalike.service.detection.prompts import embed, gather_prompts
from lookalike.service.detection.replies import DEFAULT_MAX_DETECTIONS
from lookalike.service.detection.rescoring import logit
from lookalike.service.interactions import taught
from lookalike.service.interactions.answers import Answer
from lookalike.service.interactions.clip_design import ClipNetwork
from lookalike.service.interactions.glances import glance
from lookalike.service.interactions.inquiry import CROWDED, Inquiry
from lookalike.service.interactions.network import Given, ModelFolder, Network, Pairs
from lookalike.service.interactions.pair_design import PairNetwork
from lookalike.service.interactions.questions import Question, Questions, skipped
from lookalike.service.runtime.model_cache import digest
from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import (
    MAX_GIVEN_BOXES,
    MAX_LABELS_PER_DETECTION,
    InteractionRequest,
    InteractionResponse,
    StoredInteraction,
)
from lookalike.service.settings import Settings

VECTOR_FORMAT = 3
"""Raise this when an example's vector or the everyday doings change: stored interactions are then encoded again."""
MAX_SCORES = 20_000_000
"""Pairs times questions, in one request."""
LEAST_OBJECT_SCORE = 0.05
GUESS_SHARE = 0.9
"""A guess scores at most this share of the default threshold."""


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
        self._detector.tower.engine(patient=True)  # or an upload would have to be sent again
        boxes_N24, things = np.stack(sides, 1), [taught.object_example(each, each.object) for each in examples]
        pairs = self.network.describe(image, boxes_N24)
        return taught.packed(
            pairs.confidence_P,
            taught.doings_of(self._detector.tower, glance(self._detector, image, boxes_N24)),
            pairs.traits_PV,
            embed(self._detector, image, things, with_fits=True),
        )

    def recognise(self, request: InteractionRequest, stored: ClassList, shown: taught.Taught) -> InteractionResponse:
        image, examples = self._detector.images.encode(request.image), request.examples or []
        people_N4, objects_N4 = (
            None if boxes is None else np.unique(_fractions(boxes, image, field), axis=0)
            for field, boxes in (("person_boxes", request.person_boxes), ("object_boxes", request.object_boxes))
        )
        drawn = ClassList.of(examples, embed(self._detector, image, examples))
        reader = Questions(self.network, self._config.vocabulary, shown, [*(drawn.positives | stored.positives)])
        queries, actions = [], [(action, False) for action in request.actions or []]
        for query in request.queries or []:
            if reader.is_action(query):
                actions.append((query.verb, True))
            else:
                queries.append(query)
        asked = reader.of(queries if queries or actions else None)
        by_label = _by_label([each for each in asked if not each.thing.is_open])

        threshold = self.default_threshold if request.threshold is None else request.threshold
        limit, budget = request.max_detections or DEFAULT_MAX_DETECTIONS, TileBudget.of(self._detector.config)
        inquiry = Inquiry(self._detector, image, people_N4, objects_N4, threshold, self.default_threshold, budget)
        answers = list[Answer]()
        if all(boxes is None or len(boxes) for boxes in (people_N4, objects_N4)):
            for label, questions in by_label.items():
                objects = None if objects_N4 is None else Given(objects_N4, np.ones(len(objects_N4)))
                if label is not None:
                    is_own = label in drawn.positives or label in stored.positives
                    objects = self._by_example(inquiry, label, (drawn, stored if is_own else shown.objects))
                own = shown if request.threshold is None else taught.NOTHING_TAUGHT
                thresholds_C = np.array([own.threshold(*each.spelt, threshold) for each in questions])
                answers += self._pair_answers(inquiry, objects, questions, thresholds_C, limit + 1)
            answers += inquiry.open_object_answers([each for each in asked if each.thing.is_open])
            answers += inquiry.action_answers(list(dict.fromkeys(actions)))
            answers += inquiry.absent_answers(each for each in asked if each.sure and not each.thing.is_open)
        answers.sort(key=lambda answer: answer.rank)

        caps = list(inquiry.caps)
        if len(answers) > limit:
            caps.append(f"more interactions were found, and max_detections keeps the best {limit}")
        warnings = caps + capped(list(reader.warnings))
        if drawn.marks.negative_N.any() and by_label.keys() <= {None}:
            warnings.append("the negative examples were not used: they apply only to objects that are found by example")
        guesses_pass = threshold < GUESS_SHARE * self.default_threshold
        return InteractionResponse(
            width=image.width,
            height=image.height,
            interactions=[answer.in_pixels(image) for answer in answers[:limit]],
            truncated=bool(caps),
            warnings=warnings + image.warnings,
            model=self.name,
            threshold=threshold,
            prompt_set_version=None,
            skipped_queries=skipped(queries, [x for x in asked if x.sure or (guesses_pass and not x.absent_as)]),
        )

    def _pair_answers(
        self,
        inquiry: Inquiry,
        objects: Given | None,
        questions: Sequence[Question],
        thresholds_C: np.ndarray,
        count: int,
    ) -> list[Answer]:
        """The inquiry is told of the scores that its `absent` queries need."""
        has_objects = objects is None or len(objects.scores_N)
        if not has_objects or (pairs := self.network.pairs(inquiry.image, inquiry.people_N4, objects)) is None:
            return []
        if pairs.crowded:
            inquiry.caps[CROWDED] = None
        scores_PC = self._scores(inquiry, pairs, questions).astype(float)
        for column, question in enumerate(questions):
            if question.absent_as:
                doing_P = scores_PC[:, column]
                if not inquiry.is_exact and (likely_P := doing_P >= LEAST_OBJECT_SCORE).any():
                    doing_P[likely_P] = self.network.suppress(pairs.boxes_P24[likely_P], doing_P[likely_P])
                if (own := thresholds_C[column]) != inquiry.threshold:  # so that it parts doing from not doing
                    doing_P = sigmoid(logit(doing_P) - logit(own) + logit(inquiry.threshold))
                inquiry.note_doing(question.absent_as, pairs.boxes_P24[:, 0], doing_P)
                scores_PC[:, column] = -1
        return self._best(pairs, scores_PC, questions, thresholds_C, count, exact=inquiry.is_exact)

    def _by_example(self, inquiry: Inquiry, label: str, sources: Sequence[ClassList]) -> Given:
        """Each label is looked for alone, so that its scores do not depend on what else is asked."""
        image, given_N4 = inquiry.image, inquiry.objects_N4
        others = {name for classes in sources for name in classes.positives} - {label}
        drawn, stored = (classes.only(label, others) for classes in sources)
        prompts = gather_prompts(self._detector, drawn, stored, sha256=image.sha256)
        found, crowded = search(self._detector, image, prompts, LEAST_OBJECT_SCORE, budget=inquiry.budget)
        boxes_N4, scores_N, _ = pin(found, prompts.pins, self._detector.config.pinning)
        if given_N4 is not None:
            return Given(given_N4, ((iou(given_N4, boxes_N4) > DUPLICATE_IOU) * scores_N).max(1, initial=0))
        if crowded or (scores_N[MAX_GIVEN_BOXES:] >= self._detector.default_threshold).any():
            inquiry.caps[f"there are too many of {label!r} to weigh them all; the limit is {MAX_GIVEN_BOXES}"] = None
        return Given(boxes_N4[:MAX_GIVEN_BOXES], scores_N[:MAX_GIVEN_BOXES])

    def _scores(self, inquiry: Inquiry, pairs: Pairs, questions: Sequence[Question]) -> np.ndarray:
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
        index = {thing: at for at, thing in enumerate(self._config.vocabulary.objects)}
        objects_PK = np.pad(pairs.objects_PK, ((0, 0), (0, 1)), constant_values=1)
        objects_PC = objects_PK[:, [index.get(each.thing.text or "", -1) for each in questions]]
        scores_PC *= objects_PC * pairs.confidence_P[:, None]
        by_thing = defaultdict[str, list[int]](list)
        for at, each in enumerate(questions):
            if each.verb.is_open or each.verb.examples is not None:
                by_thing[each.thing.text or each.spelt[1]].append(at)
        for thing, columns in by_thing.items():
            own_PC = inquiry.tower_scores(pairs, objects_PC[:, columns[0]], [questions[at] for at in columns], thing)
            scores_PC[:, columns] = np.where(np.isin(columns, named), (scores_PC[:, columns] + own_PC) / 2, own_PC)
        share_C = [1 if each.sure else GUESS_SHARE * self.default_threshold for each in questions]
        return scores_PC * np.array(share_C, np.float32)

    def _best(
        self,
        pairs: Pairs,
        scores_PC: np.ndarray,
        questions: Sequence[Question],
        thresholds_C: np.ndarray,
        count: int,
        *,
        exact: bool,
    ) -> list[Answer]:
        """At least `count`, if there are so many. With `exact`, boxes that overlap are still different ones."""
        passing_N, tried = np.flatnonzero(scores_PC >= thresholds_C), 2 * count
        while True:  # suppression only looks upwards, so it need only see the best
            best_N = passing_N
            if tried < len(passing_N):
                best_N = passing_N[np.argpartition(-scores_PC.ravel()[passing_N], tried)[:tried]]
            pair_N, question_N, answers = *np.divmod(np.sort(best_N), len(questions)), []
            for column in np.unique(question_N):
                rows = pair_N[question_N == column]
                boxes_M24, scores_M = pairs.boxes_P24[rows], scores_PC[rows, column]
                if exact:
                    order_M = np.argsort(-scores_M, stable=True)
                    kept = order_M[np.unique(boxes_M24[order_M], axis=0, return_index=True)[1]]
                else:
                    scores_M = self.network.suppress(boxes_M24, scores_M)
                    kept = np.flatnonzero(scores_M >= thresholds_C[column])
                answers += [Answer(scores_M[row], questions[column].spelt, boxes_M24[row]) for row in kept]
            if len(best_N) == len(passing_N):
                return answers
            least = scores_PC.ravel()[best_N].min()  # an answer that was lowered under it may lose to one not yet seen
            if sum(answer.score >= least for answer in answers) >= count:
                return answers
            tried *= 4


def _fractions(boxes: Sequence[Sequence[float]], image: EncodedImage, field: str, part: str = "") -> np.ndarray:
    try:
        return to_fractions(boxes, image.width, image.height, field)
    except InvalidRequest as error:
        raise InvalidRequest(error.reason, error.field and error.field.removesuffix(".box") + part) from None


def _by_label(questions: Sequence[Question]) -> dict[str | None, list[Question]]:
    """By the label of the examples that find their objects, if any do."""
    by_label = defaultdict[str | None, list[Question]](list)
    for question in questions:
        by_label[question.thing.label].append(question)
    if (count := len(by_label.keys() - {None})) > MAX_LABELS_PER_DETECTION:
        limit = MAX_LABELS_PER_DETECTION
        raise InvalidRequest(f"{count:,} objects would be found by example; the limit is {limit}", "queries")
    return by_label
