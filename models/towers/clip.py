"""CLIP (Radford et al. 2021) from open_clip, frozen, with learned tokens let into both of its towers."""

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn

from lookalike.models.inp_cc.clip_inputs import END_TOKEN, TOKEN_COUNT
from lookalike.models.inp_cc.config import ClipDesign
from lookalike.models.layers.constants import constant

ARCHITECTURE = "ViT-B-16-quickgelu"
MEAN, STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
HEAD_WIDTH = 64


class Clip(nn.Module):
    def __init__(self, design: ClipDesign) -> None:
        from open_clip.model import CLIP  # slow to import, and only this preset needs it

        super().__init__()
        vision = {"image_size": design.image_side, "patch_size": design.patch, "width": design.width}
        text = {"width": design.text_width, "heads": design.text_width // HEAD_WIDTH, "layers": design.text_layers}
        self.clip = CLIP(design.embedding_width, vision | {"layers": design.tower_layers}, text, quick_gelu=True)
        self.requires_grad_(False)

    def load_pretrained(self, weights: str) -> None:
        """`weights` is open_clip's tag of ViT-B/16 weights, or a file."""
        import open_clip

        try:
            if open_clip.get_pretrained_cfg(ARCHITECTURE, weights):
                self.clip.load_state_dict(open_clip.create_model(ARCHITECTURE, weights).state_dict())
            else:
                open_clip.load_checkpoint(self.clip, weights, weights_only=True)
        except (RuntimeError, OSError) as error:
            raise OSError(f"cannot load CLIP's weights {weights}: {error}") from error

    def scale(self) -> Tensor:
        return self.clip.logit_scale.exp()

    def image_embedding(self, rgb_BHW3: Tensor) -> Tensor:
        return self._tokens(rgb_BHW3, None)[:, 0] @ self.clip.visual.proj

    def patches(self, rgb_BHW3: Tensor, prompts_BLD: Tensor | None) -> Tensor:
        """[B, T, D]. The prompts have no position, and are dropped again with the class token."""
        return self._tokens(rgb_BHW3, prompts_BLD)[:, 1 : len(self.clip.visual.positional_embedding)]

    def text_embedding(self, tokens_CT: Tensor, learned_LD: Tensor) -> Tensor:
        """At the end token. The ids from `TOKEN_COUNT` on stand for the rows of `learned_LD`."""
        clip, length = self.clip, tokens_CT.shape[1]
        known_CTD = clip.token_embedding(tokens_CT.clamp(max=TOKEN_COUNT - 1))
        learned_CTD = learned_LD[(tokens_CT - TOKEN_COUNT).clamp(min=0)]
        x_CTD = torch.where(tokens_CT[..., None] < TOKEN_COUNT, known_CTD, learned_CTD)
        x_CTD = clip.transformer(x_CTD + clip.positional_embedding[:length], attn_mask=clip.attn_mask[:length, :length])
        return (clip.ln_final(x_CTD) * (tokens_CT == END_TOKEN)[..., None]).sum(1) @ clip.text_projection

    def _tokens(self, rgb_BHW3: Tensor, prompts_BLD: Tensor | None) -> Tensor:
        visual, pixels_BHW3 = self.clip.visual, rgb_BHW3.float() / 255
        pixels_BHW3 = (pixels_BHW3 - constant(MEAN, pixels_BHW3)) / constant(STD, pixels_BHW3)
        patches_BTD = visual.conv1(pixels_BHW3.permute(0, 3, 1, 2)).flatten(2).mT
        first_B1D = visual.class_embedding.expand(patches_BTD.shape[0], 1, -1)
        x_BTD = torch.cat([first_B1D, patches_BTD], 1) + visual.positional_embedding
        if prompts_BLD is not None:
            x_BTD = torch.cat([x_BTD, prompts_BLD], 1)
        return visual.ln_post(visual.transformer(visual.ln_pre(x_BTD)))


def clip_tokenizer() -> Tokenizer:
    """open_clip's byte-pair encoding, in a form that is saved with a model and read without torch."""
    from open_clip.tokenizer import SimpleTokenizer

    source = SimpleTokenizer()
    merges = sorted(source.bpe_ranks, key=source.bpe_ranks.get)
    tokenizer = Tokenizer(models.BPE(source.encoder, merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = Regex(r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(words, "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return tokenizer
