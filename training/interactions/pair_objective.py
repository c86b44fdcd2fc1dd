"""One training step of the `small` design, from a batch to its losses."""

from collections.abc import Collection

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.inp_cc.config import InteractionClass
from lookalike.models.inp_cc.pair_network import PairInpCc
from lookalike.training.interactions.config import Losses
from lookalike.training.interactions.pair_batches import PairBatch

WORD_NOISE = 0.5
"""Of a word vector's length. A near synonym then lands on the same class."""


class PairObjective(nn.Module):
    """All its losses are log-likelihoods, so that their product at serving is a probability."""

    def __init__(self, model: PairInpCc, weights: Losses, unseen: Collection[InteractionClass]) -> None:
        super().__init__()
        self.model, self.weights, vocabulary = model, weights, model.config.vocabulary
        seen = [[(verb, thing) not in unseen for verb in vocabulary.verbs] for thing in vocabulary.objects]
        self.seen_KV = nn.Buffer(torch.tensor(seen), persistent=False)

    def forward(self, batch: PairBatch) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""
        embeddings_BPE, confidence_BP, object_logits_BPK = self.model(*batch.inputs)
        overlap_BP, object_BP, verbs_BPV, weight_BP = batch.truth
        true_BP = object_BP >= 0
        count = true_BP.sum().clamp(min=1)
        # Boxes that barely fit are half true, so that of two that overlap the better one is kept.
        target_BP = (0.5 + (overlap_BP - 0.5) / 0.3).clamp(0, 1)
        confidence = F.binary_cross_entropy_with_logits(confidence_BP, target_BP, weight_BP, reduction="sum")
        objects = F.cross_entropy(object_logits_BPK[true_BP], object_BP[true_BP], reduction="sum")
        of_true = (x[true_BP] for x in (embeddings_BPE, object_logits_BPK, object_BP, verbs_BPV))
        classes = self._class_loss(batch.classes_C2, *of_true)
        return {
            "classes": self.weights.classes * classes / count,
            "confidence": self.weights.confidence * confidence / count,
            "objects": self.weights.objects * objects / count,
        }

    def _class_loss(
        self, classes_C2: Tensor, embeddings_NE: Tensor, object_logits_NK: Tensor, object_N: Tensor, verbs_NV: Tensor
    ) -> Tensor:
        """Each true pair is judged on every verb with its own object, and with any, and on the step's other classes."""
        model, verb_count = self.model, verbs_NV.shape[1]
        verbs_VF, objects_KF = (self._noisy(words) for words in (model.verb_words, model.object_words))
        present_O, own_N = object_N.unique(return_inverse=True)
        things_OF = F.pad(objects_KF[present_O], (0, 0, 0, 1))
        grid_CE = model.encode_classes(verbs_VF.repeat(len(things_OF), 1), things_OF.repeat_interleave(verb_count, 0))
        grid_OVE = grid_CE.unflatten(0, (len(things_OF), verb_count))
        listed_CE = model.encode_classes(verbs_VF[classes_C2[:, 0]], objects_KF[classes_C2[:, 1]])

        embeddings_NE, target_NV = F.pad(embeddings_NE, (0, 1), value=1), verbs_NV.float()
        own_NV = (grid_OVE[own_N] @ embeddings_NE[..., None])[..., 0]
        own = F.binary_cross_entropy_with_logits(own_NV, target_NV, self.seen_KV[object_N].float(), reduction="sum")
        anything = F.binary_cross_entropy_with_logits(embeddings_NE @ grid_OVE[-1].T, target_NV, reduction="sum")
        # A verb's logit takes its object for granted, so another object's class is judged by the product of the two.
        listed_NC = (embeddings_NE @ listed_CE.T).sigmoid() * object_logits_NK.softmax(-1)[:, classes_C2[:, 1]]
        others = -(torch.log1p(-listed_NC.clamp(max=0.999)) * (object_N[:, None] != classes_C2[:, 1])).sum()
        return own + anything / 2 + others

    def _noisy(self, words_CF: Tensor) -> Tensor:
        return words_CF + WORD_NOISE * torch.randn_like(words_CF) / words_CF.shape[1] ** 0.5
