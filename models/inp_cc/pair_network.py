"""The `small` network: the decoder's queries are pairs of the detector's boxes."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.inp_cc.config import InpCcConfig, PairDesign
from lookalike.models.inp_cc.decoder import InteractionBlock
from lookalike.models.inp_cc.pair_inputs import CUES
from lookalike.models.inp_cc.prompts import InteractionPrompts
from lookalike.models.inp_cc.scene import REGIONS
from lookalike.models.layers.maps import take
from lookalike.models.layers.mlp import Mlp

LOGIT_SCALE = 10.0


class Pairs(NamedTuple):
    embeddings_BPE: Tensor
    """Of unit length."""
    confidence_BP: Tensor
    """The logit that both boxes are right and that the two interact."""
    object_logits_BPK: Tensor
    """If so, which object it is."""


class PairInpCc(nn.Module):
    def __init__(self, config: InpCcConfig) -> None:
        super().__init__()
        design, vocabulary = config.design, config.vocabulary
        assert isinstance(design, PairDesign)
        self.config, self.design, width, look_width = config, design, design.width, design.look_width
        embedding_width, objects = design.embedding_width, len(vocabulary.objects)

        self.prototypes = nn.Buffer(torch.zeros(objects, design.prototype_width))
        self.look_basis = nn.Buffer(torch.zeros(design.detector_look_width, look_width))
        self.object_looks = nn.Buffer(torch.zeros(objects, look_width))
        self.verb_words = nn.Buffer(torch.zeros(len(vocabulary.verbs), design.word_width))
        self.object_words = nn.Buffer(torch.zeros(objects, design.word_width))

        self.person, self.thing = (nn.Linear(REGIONS * look_width, width) for _ in range(2))
        self.cues = Mlp(CUES, 2 * width, width, activation="gelu")
        self.kind, self.object_key = (nn.Linear(design.word_width, width, bias=False) for _ in range(2))
        self.mix = Mlp(width, 2 * width, width, activation="gelu")
        self.memory = nn.Linear(look_width, width)
        if config.prompts.length:
            self.prompts = InteractionPrompts(config.prompts, width, look_width)
        self.blocks = nn.ModuleList(
            InteractionBlock(width, design.heads, 2 * width, design.dropout, together=False)
            for _ in range(design.layers)
        )
        self.norm, self.embed = nn.LayerNorm(width), nn.Linear(width, embedding_width)
        self.confidence, self.object_query = nn.Linear(width, 1), nn.Linear(width, width)
        self.cue_confidence = Mlp(CUES, width, 1, activation="gelu", start_at_zero=True)
        self.object_mix = nn.Parameter(torch.tensor([1.5, 3.0]))
        nn.init.zeros_(self.object_query.weight)
        nn.init.zeros_(self.confidence.weight)

        self.verb_text, self.object_text = (nn.Linear(design.word_width, embedding_width, bias=False) for _ in range(2))
        self.class_text = Mlp(2 * embedding_width, 2 * embedding_width, embedding_width + 1, activation="gelu")

    def forward(
        self,
        person_appearance_BNRA: Tensor,
        object_appearance_BNRA: Tensor,
        evidence_BNK: Tensor,
        grid_BTA: Tensor,
        pairs_BP2: Tensor,
        cues_BPC: Tensor,
    ) -> Pairs:
        """The arguments are those of `PairInputs`."""
        person_BP, object_BP = pairs_BP2[..., 0], pairs_BP2[..., 1]
        likeness_BNK = object_appearance_BNRA[:, :, 0] @ self.object_looks.T / self.design.look_width**0.5
        named_BNK = self.object_mix[0] * evidence_BNK + self.object_mix[1] * likeness_BNK
        words_KF = self._scaled(self.object_words)
        objects_BND = self.thing(self._drop(object_appearance_BNRA.flatten(2))) + named_BNK.softmax(-1) @ self.kind(
            words_KF
        )
        people_BND = self.person(self._drop(person_appearance_BNRA.flatten(2)))
        x_BPD = take(people_BND, person_BP) + take(objects_BND, object_BP) + self.cues(cues_BPC)
        x_BPD = x_BPD + self.mix(x_BPD)

        # The tower is the detector's and has already run, so the prompts join its tokens here, in the memory.
        memory_BTD = self.memory(self._drop(grid_BTA))
        if self.config.prompts.length:
            memory_BTD = torch.cat([memory_BTD, self.prompts(grid_BTA.mean(1))], 1)
        for block in self.blocks:
            x_BPD = block(x_BPD, memory_BTD)
        x_BPD = self.norm(x_BPD)

        confidence_BP = (self.confidence(x_BPD) + self.cue_confidence(cues_BPC))[..., 0] + cues_BPC[..., :2].sum(-1) - 1
        in_context_BPK = self.object_query(x_BPD) @ self.object_key(words_KF).T / self.design.width**0.5
        return Pairs(F.normalize(self.embed(x_BPD), dim=-1), confidence_BP, take(named_BNK, object_BP) + in_context_BPK)

    def encode_classes(self, verbs_CF: Tensor, objects_CF: Tensor) -> Tensor:
        """[C, E + 1]: the weights and the bias that turn an embedding into a logit. An object of zeros is any."""
        verbs_CE, objects_CE = self.verb_text(self._scaled(verbs_CF)), self.object_text(self._scaled(objects_CF))
        together_CE = self.class_text(torch.cat([verbs_CE, objects_CE], -1))
        weights_CE = LOGIT_SCALE * F.normalize(verbs_CE + together_CE[:, :-1], dim=-1)
        return torch.cat([weights_CE, together_CE[:, -1:] - 2], -1)

    def _scaled(self, words_CF: Tensor) -> Tensor:
        return words_CF * self.design.word_width**0.5

    def _drop(self, appearance_BNA: Tensor) -> Tensor:
        """The same channels for a whole image, which is far cheaper than a draw for each value."""
        if not self.training:
            return appearance_BNA
        return appearance_BNA * F.dropout(torch.ones_like(appearance_BNA[:, :1]), self.design.look_dropout)
