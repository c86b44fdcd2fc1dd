"""What the paper's network is given, in training and in serving alike. Imports no torch."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from lookalike.models.inp_cc.config import ClipDesign, InteractionClass
from lookalike.models.towers.tokens import Tokenize

START_TOKEN, END_TOKEN, TOKEN_COUNT = 49406, 49407, 49408
CONTEXT_TOKENS = 77


def squashed(image: Image.Image, design: ClipDesign) -> np.ndarray:
    return np.array(image.resize((design.image_side,) * 2, Image.Resampling.BILINEAR))


def cropped(image: Image.Image, design: ClipDesign) -> np.ndarray:
    return np.array(ImageOps.fit(image, (design.image_side,) * 2, Image.Resampling.BICUBIC))


def class_tokens(classes: Sequence[InteractionClass], tokenize: Tokenize, design: ClipDesign) -> np.ndarray:
    """[C, T]: start, learned tokens, the verb, more learned tokens, the object, end, and zeros up to the longest."""
    learned = list(range(TOKEN_COUNT, TOKEN_COUNT + design.prefix_tokens + design.joining_tokens))
    prefix, joining, rows = learned[: design.prefix_tokens], learned[design.prefix_tokens :], []
    for verb, thing in classes:
        verb_ids, object_ids = (tokenize(words.replace("_", " ")) for words in (verb, thing))
        rows.append([START_TOKEN, *prefix, *verb_ids, *joining, *object_ids, END_TOKEN])
        if len(rows[-1]) > CONTEXT_TOKENS:
            raise ValueError(f"{verb!r} and {thing!r} make {len(rows[-1])} tokens; the limit is {CONTEXT_TOKENS}")
    length = max(map(len, rows))
    return np.array([row + [0] * (length - len(row)) for row in rows], np.int64)
