"""One training step of the paper's design, from a batch to its losses."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.inp_cc.clip_inputs import class_tokens
from lookalike.models.inp_cc.clip_network import ClipInpCc, Queries
from lookalike.models.inp_cc.config import InteractionClass
from lookalike.models.towers.clip import clip_tokenizer
from lookalike.models.towers.tokens import unpadded
from lookalike.training.devices import mixed_precision
from lookalike.training.interactions.clip_batches import ClipBatch
from lookalike.training.interactions.config import InteractionConfig, Losses
from lookalike.training.interactions.descriptions import embed_descriptions
from lookalike.training.losses.boxes import box_distance
from lookalike.training.losses.classes import focal_terms
from lookalike.training.losses.matching import assign
from lookalike.training.ranks import mean_count

CLASS_COST, L1_COST, GIOU_COST, CONFIDENCE_COST = 5, 5, 2, 10
FOCAL_ALPHA, FOCAL_GAMMA = 0.3, 1
UNMATCHED_WEIGHT = 0.1


class ClipObjective(nn.Module):
    def __init__(self, model: ClipInpCc, config: InteractionConfig, classes: Sequence[InteractionClass]) -> None:
        super().__init__()
        self.model, self.config, design = model, config, model.design
        every = list(dict.fromkeys([*classes, *model.config.vocabulary.classes]))
        index = {each: at for at, each in enumerate(every)}
        self._vocabulary = [index[each] for each in model.config.vocabulary.classes]
        tokens_CT = class_tokens(every, unpadded(clip_tokenizer()), design)
        self.tokens_CT = nn.Buffer(torch.from_numpy(tokens_CT), persistent=False)
        descriptions_CF = torch.zeros(len(every), 0)
        if design.description_width:
            descriptions_CF = torch.from_numpy(embed_descriptions(every, config.calibration))
        if descriptions_CF.shape[1] != design.description_width:
            raise ValueError(f"calibration.encoder needs network.design.description_width {descriptions_CF.shape[1]}")
        self.descriptions_CF = nn.Buffer(descriptions_CF, persistent=False)

    def forward(self, batch: ClipBatch) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""
        with mixed_precision(batch.classes_C.device, self.config.precision):
            queries = self.model(batch.squashed_BHW3, batch.cropped_BHW3)
            classes_CE = self.model.encode_texts(self.tokens_CT[batch.classes_C])
            classes_CE = classes_CE + self.model.encode_descriptions(self.descriptions_CF[batch.classes_C])
        logits_BPC = queries.embeddings_BPE @ classes_CE.T
        return set_losses(queries, logits_BPC, batch.boxes_BM24, batch.class_BM, self.config.losses)

    def keep_classes(self) -> None:
        self.model.keep_classes(self.tokens_CT[self._vocabulary], self.descriptions_CF[self._vocabulary])


def matching_cost(queries: Queries, logits_BPC: Tensor, boxes_BM24: Tensor, class_BM: Tensor) -> Tensor:
    """[B, P, M]"""
    distance = box_distance(queries.boxes_BP24[:, :, None], boxes_BM24[:, None])
    class_BPM = logits_BPC.softmax(-1).gather(2, class_BM.clamp(min=0)[:, None].expand(-1, logits_BPC.shape[1], -1))
    boxes_BPM = (L1_COST * distance.l1 - GIOU_COST * distance.giou).sum(-1)
    return boxes_BPM - CLASS_COST * class_BPM - CONFIDENCE_COST * queries.confidence_BP.sigmoid()[..., None]


def set_losses(
    queries: Queries, logits_BPC: Tensor, boxes_BM24: Tensor, class_BM: Tensor, weights: Losses
) -> dict[str, Tensor]:
    with torch.no_grad():
        target_BP = assign(matching_cost(queries, logits_BPC, boxes_BM24, class_BM), class_BM >= 0)
    matched_BP = target_BP >= 0
    true = matched_BP.nonzero()[:, 0], target_BP[matched_BP]
    distance, count = box_distance(queries.boxes_BP24[matched_BP], boxes_BM24[true]), mean_count(class_BM >= 0)
    positive_NC = F.one_hot(class_BM[true], logits_BPC.shape[-1]).bool()
    focal_NC = torch.where(positive_NC, *focal_terms(logits_BPC[matched_BP], FOCAL_ALPHA, FOCAL_GAMMA))
    weight_BP = torch.where(matched_BP, 1, UNMATCHED_WEIGHT)
    confidence = F.binary_cross_entropy_with_logits(queries.confidence_BP, matched_BP.float(), weight_BP)
    return {
        "classes": weights.classes * focal_NC.sum(1).mean(),
        "confidence": weights.confidence * confidence,
        "l1": weights.l1 * distance.l1.sum() / count,
        "giou": weights.giou * (1 - distance.giou).sum() / count,
    }
