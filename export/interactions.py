"""An INP-CC checkpoint -> a model folder for `lookalike serve --interaction-model`."""

import logging
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from lookalike.export.bind import with_weights
from lookalike.export.folder import new_folder, sample_photos
from lookalike.export.interactions_stages import CLASSES, PAIRS, TOKENIZER_FILE
from lookalike.export.sessions import cpu_session
from lookalike.export.stages import graph_path
from lookalike.export.trace import trace
from lookalike.models.checkpoint import CHECKPOINT_FILE
from lookalike.models.inp_cc.clip_inputs import CONTEXT_TOKENS, class_tokens, cropped, squashed
from lookalike.models.inp_cc.clip_network import ClipInpCc
from lookalike.models.inp_cc.pair_inputs import CUES
from lookalike.models.inp_cc.pair_network import PairInpCc
from lookalike.models.inp_cc.scene import GRID_SIDE, REGIONS
from lookalike.models.inp_cc.storage import InpCc, load_interactions
from lookalike.models.towers.clip import clip_tokenizer
from lookalike.models.towers.tokens import unpadded

TOLERANCE = 2e-3
"""Of an output's largest value."""
FREE = torch.export.Dim.DYNAMIC

log = logging.getLogger(__name__)


class Method(nn.Module):
    """One method of the network, as a module with flat outputs."""

    def __init__(self, model: InpCc, name: str) -> None:
        super().__init__()
        self.model, self.name = model, name

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        outputs = getattr(self.model, self.name)(*inputs)
        return [outputs] if isinstance(outputs, Tensor) else list(outputs)


class Stage(NamedTuple):
    method: Method
    axes: dict[str, dict[int, Any]]
    """The free ones, by input."""
    outputs: list[str]
    examples: list[list[Tensor]]
    """The graph is traced on the first, whose sizes all differ and are above 1, and checked on all."""


@torch.no_grad()
def export_interactions(checkpoint: Path, folder: Path, *, embed_weights: bool = True) -> None:
    """`folder` appears whole, and only if the graphs agree with PyTorch."""
    with new_folder(folder) as partial:
        model = load_interactions(checkpoint)
        weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        for name, stage in stages_of(model).items():
            log.info("Tracing the %s graph", name)
            axes = (list(stage.axes.values()),)
            bare = trace(stage.method, (stage.examples[0],), axes, list(stage.axes), stage.outputs)
            whole = with_weights(bare, weights)
            _verify(name, stage, whole)
            onnx.save(whole if embed_weights else bare, graph_path(partial, name))
        shutil.copyfile(checkpoint, partial / CHECKPOINT_FILE)
        if isinstance(model, ClipInpCc):
            clip_tokenizer().save(str(partial / TOKENIZER_FILE), pretty=False)
    log.info("Wrote %s. Run it with `lookalike serve --interaction-model`", folder)


def stages_of(model: InpCc) -> dict[str, Stage]:
    return _pair_stages(model) if isinstance(model, PairInpCc) else _clip_stages(model)


def _verify(name: str, stage: Stage, graph: onnx.ModelProto) -> None:
    session = cpu_session(graph.SerializeToString(), None)
    for example in stage.examples:
        found = session.run(None, {key: x.numpy() for key, x in zip(stage.axes, example, strict=True)})
        for output, array, expected in zip(stage.outputs, found, stage.method(example), strict=True):
            error = np.abs(array - expected.numpy()).max() / max(expected.abs().max().item(), 1)
            if not error <= TOLERANCE:
                raise ValueError(
                    f"{output} of the {name} graph is {error:.2g} from PyTorch's; the limit is {TOLERANCE}"
                )


def _pair_stages(model: PairInpCc) -> dict[str, Stage]:
    generator, width = torch.Generator().manual_seed(0), model.design.look_width

    def scene(images: int, people: int, objects: int, pairs: int) -> list[Tensor]:
        shapes = [(people, REGIONS, width), (objects, REGIONS, width), (objects, len(model.prototypes))]
        *boxes, grid, cues = (
            torch.randn(images, *shape, generator=generator)
            for shape in [*shapes, (GRID_SIDE**2, width), (pairs, CUES)]
        )
        return [*boxes, grid, torch.randint(people, (images, pairs, 2), generator=generator), cues]

    def words(count: int) -> list[Tensor]:
        return [table[torch.arange(count) % len(table)] for table in (model.verb_words, model.object_words)]

    both = {0: FREE, 1: FREE}
    axes = {
        "person_looks": both,
        "object_looks": both,
        "evidence": both,
        "grid": {0: FREE},
        "pairs": both,
        "cues": both,
    }
    outputs = ["embeddings", "confidence", "object_logits"]
    word_axes = {"verbs": {0: FREE}, "objects": {0: FREE}}
    return {
        PAIRS: Stage(Method(model, "forward"), axes, outputs, [scene(2, 5, 7, 11), scene(1, 1, 1, 1)]),
        CLASSES: Stage(Method(model, "encode_classes"), word_axes, ["classes"], [words(5), words(1)]),
    }


def _clip_stages(model: ClipInpCc) -> dict[str, Stage]:
    design, photos, tokenize = model.design, sample_photos(), unpadded(clip_tokenizer())
    views = [torch.from_numpy(np.stack([view(photo, design) for photo in photos])) for view in (squashed, cropped)]
    texts = [[("ride", "horse"), ("sit on", "park bench"), ("hold", "umbrella")], [("eat", "pie")]]
    tokens = [[torch.from_numpy(class_tokens(classes, tokenize, design))] for classes in texts]
    image_axes, outputs = {"squashed": {0: FREE}, "cropped": {0: FREE}}, ["embeddings", "confidence", "boxes"]
    text_axes = {"tokens": {0: FREE, 1: torch.export.Dim("length", min=2, max=CONTEXT_TOKENS - 1)}}
    return {
        PAIRS: Stage(Method(model, "forward"), image_axes, outputs, [views, [view[:1] for view in views]]),
        CLASSES: Stage(Method(model, "encode_texts"), text_axes, ["classes"], tokens),
    }
