"""All the interactions that a run trains on, and the order in which its steps take them."""

import hashlib
import math
from collections import Counter

from lookalike.models.inp_cc.config import InteractionClass
from lookalike.training.data.batches import Stream, generator
from lookalike.training.interactions.config import InteractionConfig
from lookalike.training.interactions.labels import InteractionImage, read_interactions
from lookalike.training.interactions.tables import NO_INTERACTION, words
from lookalike.training.ranks import rank, rank_count


class InteractionCorpus:
    def __init__(self, config: InteractionConfig) -> None:
        self.config, self.images = config, list[InteractionImage]()
        classes, asked, unseen = set[InteractionClass](), list[InteractionClass](), set(map(words, config.unseen))
        unused, self.unseen = set(unseen), set[InteractionClass]()
        for source in config.data:
            labelled = read_interactions(source.labels, source.names, source.images, source.decode_first)
            labelled, table = labelled.hold_out(source.holdout)[0] if source.holdout else labelled, labelled.table
            own = {*table.classes, *(each for image in labelled.images for each in image.classes)}
            kept_out = {each for each in own if each[0] in unseen or " ".join(each) in unseen}
            unused -= {name for each in kept_out for name in (each[0], " ".join(each))}
            if config.zero_shot and table.benchmark == "hico-det":
                kept_out.update(table.groups["unseen"])
            self.images += labelled.without(kept_out).images
            classes |= {each for each in own - kept_out if each[0] != NO_INTERACTION}
            asked += table.asked
            self.unseen |= kept_out
        if unused:
            raise ValueError(f"unseen: the data has no verb or class {', '.join(map(repr, sorted(unused)))}")
        self.counts = Counter(each for image in self.images for each in image.classes)
        if not self.counts:
            raise ValueError("no interaction is left to train on")
        self.classes = sorted(classes)
        """Those that a step may use, as true classes or as negatives."""
        self.asked = list(dict.fromkeys(asked))
        """The test vocabulary of the benchmarks among the data."""

    def fingerprint(self) -> str:
        labels = [(each.image.path.name, each.boxes_M24.tolist(), each.classes) for each in self.images]
        return hashlib.sha256(repr(labels).encode()).hexdigest()


class Schedule:
    """Which of `count` images this rank takes at each step."""

    def __init__(self, config: InteractionConfig, count: int) -> None:
        self._config, self._count, self._size = config, count, config.batch_size * rank_count()
        self._steps_per_epoch, self._first = math.ceil(count / self._size), config.batch_size * rank()
        self.steps = config.steps or config.epochs * self._steps_per_epoch

    def images(self, step: int) -> list[int]:
        epoch, position = divmod(step, self._steps_per_epoch)
        order_N = generator(self._config.seed, Stream.EPOCH, epoch).permutation(self._count)
        start = position * self._size + self._first
        return order_N.take(range(start, start + self._config.batch_size), mode="wrap").tolist()
