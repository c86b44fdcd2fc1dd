"""One training step of DETR-ViP, from a batch to its losses."""

from functools import partial

import torch
from torch import Tensor, nn

from lookalike.models.detr_vip.anchors import compact_anchors
from lookalike.models.detr_vip.model import DetrVip, Outputs
from lookalike.models.detr_vip.tensors import Prediction
from lookalike.models.layers.maps import maps_to_tokens
from lookalike.training.adaptation import Adaptation
from lookalike.training.config import TrainingConfig
from lookalike.training.data.batches import Batch, Images
from lookalike.training.data.corpus import Corpus
from lookalike.training.denoising import Denoising
from lookalike.training.devices import mixed_precision
from lookalike.training.integration import PromptPool, integrate, pool_prompts, text_prompt_list
from lookalike.training.losses.detection import dense_box_loss, gate_loss, presence_loss, set_losses
from lookalike.training.losses.matching import Targets, match
from lookalike.training.losses.prompts import alignment_loss, contrastive_loss, distillation_loss
from lookalike.training.text_features import text_features
from lookalike.training.text_mode import TextHeads, TextPrompts
from lookalike.training.tower_cache import TowerCache


class Objective(nn.Module):
    """The network and the parts that only train it. Only the network runs in mixed precision."""

    def __init__(self, model: DetrVip, config: TrainingConfig, corpus: Corpus, cache: TowerCache) -> None:
        super().__init__()
        self.model, self.config, self.cache = model, config, cache
        self.denoising = Denoising(model.config, config.losses, corpus.detection_classes)
        self.adaptation = Adaptation(model, config.backbone_dir) if config.adapt_tower else None
        if config.needs_text:
            self.text = TextPrompts(text_features(corpus.classes, config.text), model.config.width)
        if config.prompting.text_share:
            self.text_heads = TextHeads(model)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""
        model, network, images, weights = self.model, self.model.config, batch.images, self.config.losses
        autocast = partial(mixed_precision, images.rgb_BHW3.device, self.config.precision)
        losses: dict[str, Tensor] = {}
        with autocast():
            if self.adaptation:
                features, drift = self.adaptation.encode_image(images.rgb_BHW3)
                losses["tower_drift"] = weights.tower_drift * drift
            else:
                features = self.cache.encode_image(model, images.rgb_BHW3)
            prompts_BGE = model.encode_prompts(features, images.examples_BGN4, images.example_valid_BGN)
        if (tokens := sum(level[0, ..., 0].numel() for level in features.levels)) < network.queries:
            raise ValueError(f"an image has {tokens} tokens for {network.queries} queries: raise augmentation.scales")

        pool = pool_prompts(prompts_BGE, images.group_classes_BG)
        if batch.text_mode:
            listed = text_prompt_list(self.text(images.text_classes_BK), images.text_classes_BK, network.prompt_width)
        else:
            listed = integrate(pool, images, self.config.prompting, network.width)
        prompt_BM = (images.classes_BM[..., None] == listed.classes_BK[:, None]).int().argmax(-1)
        targets = Targets(images.boxes_BM4, torch.where(images.classes_BM >= 0, prompt_BM, -1), listed.classes_BK >= 0)

        layout = self.denoising.layout(images.classes_BM)
        extra = partial(self.denoising, batch=batch, layout=layout) if weights.denoising else None
        detect = partial(self.text_heads.detect, model) if batch.text_mode else model.detect
        force_open_BK = targets.present_BK & images.force_open_B[:, None]
        with autocast():
            outputs = detect(features, listed.prompts_BKE, targets.valid_BK, force_open_BK, extra)
            losses |= self._dense_losses(outputs, targets)

        losses |= self._matched_losses(outputs, targets) | self._prompt_losses(prompts_BGE, pool, images)
        if weights.denoising:
            box_BQ, negative_Q, _ = layout
            layers = _queries(outputs, slice(network.queries, None))
            terms = [set_losses(layer, box_BQ.masked_fill(negative_Q, -1), targets, weights) for layer in layers]
            losses["denoising"] = weights.denoising * torch.stack(terms).sum()
        return losses

    def _matched_losses(self, outputs: Outputs, targets: Targets) -> dict[str, Tensor]:
        """The proposals and every decoder layer are each matched anew."""
        weights, proposals, gates = self.config.losses, outputs.proposals, outputs.memory.gate_logits
        layers = [proposals.prediction, *_queries(outputs, slice(self.model.config.queries))]
        matches = [match(layer, targets) for layer in layers]
        terms = [set_losses(layer, box_BQ, targets, weights) for layer, box_BQ in zip(layers, matches, strict=True)]
        losses = dict(zip(("classes", "l1", "giou"), torch.stack(terms).sum(0), strict=True))
        if weights.gate and gates:
            if self.model.config.compact:
                terms = [presence_loss(logits_BTK, targets) for logits_BTK in gates]
            else:
                terms = [gate_loss(logits_BTK, proposals.token_BQ, matches[0], targets) for logits_BTK in gates]
            losses["gate"] = weights.gate * torch.stack(terms).sum()
        return losses

    def _dense_losses(self, outputs: Outputs, targets: Targets) -> dict[str, Tensor]:
        weights, levels = self.config.losses, outputs.memory.levels
        if not weights.dense_boxes:
            return {}
        anchors_T4 = compact_anchors(levels)
        boxes_BT4 = self.model.selection.box(maps_to_tokens(levels), anchors_T4)
        return {"dense_boxes": weights.dense_boxes * dense_box_loss(boxes_BT4, anchors_T4, targets, weights)}

    def _prompt_losses(self, prompts_BGE: Tensor, pool: PromptPool, images: Images) -> dict[str, Tensor]:
        weights, width, losses = self.config.losses, self.model.config.width, {}
        semantic_BGD, semantic_PD = prompts_BGE[..., :width], pool.prompts_PE[:, :width]
        if weights.alignment:
            texts_BK = images.text_classes_BK
            alignment = alignment_loss(semantic_BGD, images.group_classes_BG, self.text(texts_BK), texts_BK)
            losses["alignment"] = weights.alignment * alignment
        if weights.distillation:
            raw_text_PF = self.text.raw_CF[pool.classes_P]
            losses["distillation"] = weights.distillation * distillation_loss(semantic_PD, raw_text_PF)
        if weights.contrastive:
            losses["contrastive"] = weights.contrastive * contrastive_loss(semantic_PD, pool.classes_P)
        return losses


def _queries(outputs: Outputs, part: slice) -> list[Prediction]:
    return [Prediction(layer.logits_BQK[:, part], layer.boxes_BQ4[:, part]) for layer in outputs.layers]
