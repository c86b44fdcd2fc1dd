"""The checkpoints that INP-CC's authors released, as checkpoints of the `clip-b16` preset."""

import argparse
import logging
import pickle
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lookalike.datasets.problems import FileError, raise_together, reading
from lookalike.models.inp_cc.clip_inputs import class_tokens
from lookalike.models.inp_cc.clip_network import ClipInpCc
from lookalike.models.inp_cc.config import ClipDesign, InpCcConfig, InteractionClass, PromptConfig, Vocabulary
from lookalike.models.inp_cc.storage import save_interactions
from lookalike.models.towers.clip import clip_tokenizer
from lookalike.models.towers.tokens import unpadded
from lookalike.training.interactions.array_files import read_named_vectors
from lookalike.training.interactions.tables import read_table, words

DECODER = "hoi_visual_decoder."
BLOCK, BOX_BLOCK = rf"{DECODER}transformer\.resblocks\.(\d+)\.", rf"{DECODER}bbox_head\.layers\.(\d+)\."
RENAMED = {
    r"(visual\.(?!hoi_)|transformer\.|token_embedding|positional_embedding|ln_final|text_projection|logit_scale)": (
        r"tower.clip.\1"
    ),
    "VPT$": "prompts.common",
    "img_scene_prompt_u": "prompts.rows",
    "img_scene_prompt_v": "prompts.columns",
    r"img_scene_prompt_to_key2\.img_scene_": "prompts.key_of_token.",
    r"img_scene_prompt_to_key\.img_scene_": "prompts.key_of_prompt.",
    r"vision_proj\.vision_proj_": "adapter.",
    "hoi_prefix": "prefix",
    "hoi_conjun": "joining",
    r"hoi_calibrator\.cal_": "calibrator.",
    "auxiliary_logit_scale": "description_log_scale",
    BLOCK + "ln_1": r"blocks.\1.read_norm",
    BLOCK + "hoi_cross_attn": r"blocks.\1.read",
    BLOCK + "ln_2": r"blocks.\1.mlp_norm",
    BLOCK + r"mlp\.c_fc": r"blocks.\1.mlp.0",
    BLOCK + r"mlp\.c_proj": r"blocks.\1.mlp.2",
    BLOCK + "hoi_ln1": r"blocks.\1.confer_norm",
    BLOCK + "hoi_parse_attn": r"blocks.\1.confer",
    BOX_BLOCK + "norm1": r"box_blocks.\1.confer_norm",
    BOX_BLOCK + "self_attn": r"box_blocks.\1.confer",
    BOX_BLOCK + "norm2": r"box_blocks.\1.read_norm",
    BOX_BLOCK + "multihead_attn": r"box_blocks.\1.read",
    BOX_BLOCK + "norm3": r"box_blocks.\1.mlp_norm",
    BOX_BLOCK + "linear1": r"box_blocks.\1.mlp.0",
    BOX_BLOCK + "linear2": r"box_blocks.\1.mlp.2",
    **{
        re.escape(DECODER + theirs): ours
        for theirs, ours in {
            "hoi_ln": "memory_norm",
            "hoi_mlp": "memory_mlp",
            "hoi_token_embed": "content",
            "hoi_pos_embed": "position",
            "ln_pre": "query_norm",
            "ln_post": "output_norm",
            "proj": "projection",
            "image_patch_pos": "patch_position",
            "bbox_head.norm": "box_norm",
            "bbox_score": "confidence",
            **{f"bbox_embed.layers.{layer}": f"boxes.{2 * layer}" for layer in range(3)},
        }.items()
    },
}
"""The start of a name in their checkpoint, and ours."""
UNUSED = re.compile(rf"visual\.hoi_|gate_weight|promp_proj|{DECODER}(conv1|class_embedding)|{BLOCK}hoi_ln2")
"""Their network has these, and never reads them."""
NOT_IN_THEIRS = {"tower.clip.visual.proj", "class_texts", "class_descriptions"}

log = logging.getLogger(__name__)


def import_checkpoint(file: Path, output: Path, descriptions: Path, names: Path | None, clip_weights: str) -> None:
    """CLIP's own weights give the projection of the fingerprint, which the authors stored for each image instead."""
    if output.exists():
        raise FileExistsError(f"{output} exists: name another file")
    theirs, vectors = _read_weights(file), read_named_vectors(descriptions)
    classes = list(read_table(names).asked if names else map(_split, vectors))
    by_name = {words(name): vector for name, vector in vectors.items()}
    keys = [words(" ".join(each)) for each in classes]
    if not classes:
        raise FileError(f"{names} is not the class table of HICO-DET or SWIG-HOI")
    with reading(descriptions):
        raise_together([f"it has no vector of {key!r}" for key in keys if key not in by_name])
    with reading(file):
        weights = converted(theirs)
        model = ClipInpCc(_config(weights, classes))
        raise_together(_misfits(weights, model.state_dict()))
    descriptions_CF = torch.from_numpy(np.stack([by_name[key] for key in keys]))
    if descriptions_CF.shape[1] != model.design.description_width:
        raise FileError(f"{descriptions} has vectors of {descriptions_CF.shape[1]} values, which {file} does not take")
    model.tower.load_pretrained(clip_weights)
    model.load_state_dict(weights, strict=False)
    log.info("Encoding the names of %d classes", len(classes))
    tokens_CT = class_tokens(classes, unpadded(clip_tokenizer()), model.design)
    model.eval().keep_classes(torch.from_numpy(tokens_CT), descriptions_CF)
    output.parent.mkdir(parents=True, exist_ok=True)
    save_interactions(model, output, output.stem)
    log.info("Wrote %s. To serve it, first run `lookalike export` on it.", output)


def converted(theirs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    ours, unknown = dict[str, Tensor](), []
    for name, tensor in theirs.items():
        if UNUSED.match(name):
            continue
        if not (pattern := next((pattern for pattern in RENAMED if re.match(pattern, name)), None)):
            unknown.append(f"{name} is no part of the released recipes' network")
            continue
        name, tensor = re.sub(pattern, RENAMED[pattern], name, count=1), tensor.float()
        if not name.startswith("tower."):
            name = name.replace(".fc1.", ".0.").replace(".fc2.", ".2.").replace(".out_proj.", ".output.")
            if ".in_proj_" in name:
                parts = zip(("query", "key", "value"), tensor.chunk(3), strict=True)
                ours |= {name.replace("in_proj_", f"{role}."): part for role, part in parts}
                continue
        ours[name] = tensor
    raise_together(unknown)
    return ours


def _read_weights(file: Path) -> Mapping[str, Tensor]:
    # Beside the weights are the run's options and its scheduler's state, which are plain values.
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):
            content = torch.load(file, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError) as error:
        raise FileError(f"{file} is not a PyTorch file of weights alone, so it was not loaded") from error
    weights = content.get("model", content) if isinstance(content, dict) else None
    if not isinstance(weights, dict) or f"{DECODER}hoi_token_embed" not in weights:
        raise FileError(f"{file} is not a checkpoint of INP-CC")
    return weights


def _split(name: str) -> InteractionClass:
    """Their verbs have underscores in place of spaces."""
    verb, _, thing = name.partition(" ")
    return words(verb), words(thing)


def _config(weights: Mapping[str, Tensor], classes: list[InteractionClass]) -> InpCcConfig:
    def shape(name: str) -> torch.Size:
        if name not in weights:
            raise ValueError(f"it lacks the weights of {name}")
        return weights[name].shape

    def layers(prefix: str) -> int:
        return len({name.removeprefix(prefix).partition(".")[0] for name in weights if name.startswith(prefix)})

    (queries, width), patch = shape("content"), shape("tower.clip.visual.conv1.weight")[-1]
    design = ClipDesign(
        image_side=patch * round(shape("patch_position")[0] ** 0.5),
        patch=patch,
        width=width,
        tower_layers=layers("tower.clip.visual.transformer.resblocks."),
        text_width=shape("prefix")[1],
        text_layers=layers("tower.clip.transformer.resblocks."),
        embedding_width=shape("projection")[1],
        description_width=shape("calibrator.0.weight")[1],
        queries=queries,
        layers=layers("blocks."),
        box_layers=layers("box_blocks."),
        prefix_tokens=shape("prefix")[0],
        joining_tokens=shape("joining")[0],
    )
    prompts = PromptConfig(length=shape("prompts.common")[0], pool=len(weights.get("prompts.rows", [])))
    verbs, objects = (tuple(sorted(set(side))) for side in zip(*classes, strict=True))
    return InpCcConfig(
        design=design, prompts=prompts, vocabulary=Vocabulary(classes=tuple(classes), verbs=verbs, objects=objects)
    )


def _misfits(weights: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> list[str]:
    names = sorted(weights.keys() | expected.keys() - NOT_IN_THEIRS)
    fitting = {name for name in weights.keys() & expected.keys() if weights[name].shape == expected[name].shape}
    return [f"{name} is missing, extra or of another shape" for name in names if name not in fitting]
