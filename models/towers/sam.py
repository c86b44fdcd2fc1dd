"""SAM 2.1 tiny (Ravi et al. 2024), frozen, for boxes on still images. Parameters have their published names.

The encoder gives a row for each cell of the image, so that the decoder can be given only the cells that a box needs.
Suffixes: N cells that are attended to, M cells that get logits, T tokens, K alternative masks.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lookalike.models.detr_vip.trunks import normalise
from lookalike.models.layers.attention import attend
from lookalike.models.towers.sam_sizes import WIDTH

DEPTHS, WIDTHS, WINDOWS = (1, 2, 7, 2), (96, 192, 384, 768), (8, 4, 14, 7)
GLOBAL_BLOCKS = 5, 7, 9
HEAD_WIDTH, DECODER_HEADS, MASKS = 96, 8, 4


def _group(**members: nn.Module | nn.Parameter) -> nn.Module:
    group = nn.Module()
    for name, member in members.items():
        setattr(group, name, member)
    return group


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


def _windows(map_1HWD: Tensor, side: int) -> Tensor:
    """[windows, side, side, D], row by row. `side` divides the map's."""
    return map_1HWD[0].unflatten(1, (-1, side)).unflatten(0, (-1, side)).transpose(1, 2).flatten(0, 1)


def _pooled(map_BHWD: Tensor) -> Tensor:
    """[B, H W / 4, D]: the greatest of each 2 x 2."""
    rows_BTD = torch.maximum(map_BHWD[:, 0::2], map_BHWD[:, 1::2]).flatten(1, 2)
    return torch.maximum(rows_BTD[:, 0::2], rows_BTD[:, 1::2])


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int, out: int, activation: nn.Module, middle_layers: int = 0) -> None:
        super().__init__()
        self.proj_in, self.proj_out, self.activation = nn.Linear(width, hidden), nn.Linear(hidden, out), activation
        self.layers = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(middle_layers))

    def forward(self, x: Tensor) -> Tensor:
        for layer in (self.proj_in, *self.layers):
            x = self.activation(layer(x))
        return self.proj_out(x)


class HieraBlock(nn.Module):
    """One that widens its map also halves the map's sides."""

    def __init__(self, width: int, out: int, window: int | None) -> None:
        super().__init__()
        self.window, self.heads = window, out // HEAD_WIDTH
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(out, 1e-6)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width, 3 * out), "proj": nn.Linear(out, out)})
        self.mlp = Mlp(out, 4 * out, out, nn.GELU())
        self.proj = nn.Linear(width, out) if width != out else None

    def forward(self, map_1HWD: Tensor) -> Tensor:
        normed_1HWD = self.layer_norm1(map_1HWD)
        window = self.window or map_1HWD.shape[1]
        padding = -map_1HWD.shape[1] % window
        windows = _windows(F.pad(normed_1HWD, (0, 0, 0, padding, 0, padding)), window)
        query, key, value = self.attn["qkv"](windows.flatten(1, 2)).chunk(3, -1)
        if self.proj:
            map_1HWD = _pooled(self.proj(normed_1HWD)).unflatten(1, (map_1HWD.shape[1] // 2, -1))
            query, window = _pooled(query.unflatten(1, (window, window))), window // 2
        attended = attend(query, key, value, self.heads)
        count, side = math.isqrt(len(attended)), map_1HWD.shape[1]
        joined = self.attn["proj"](attended).reshape(count, count, window, window, -1).transpose(1, 2)
        map_1HWD = map_1HWD + joined.reshape(1, count * window, count * window, -1)[:, :side, :side]
        return map_1HWD + self.mlp(self.layer_norm2(map_1HWD))


class Hiera(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_embed = nn.ModuleDict({"projection": nn.Conv2d(3, WIDTHS[0], 7, 4, 3)})
        self.pos_embed, self.pos_embed_window = _zeros(1, WIDTHS[0], 7, 7), _zeros(1, WIDTHS[0], WINDOWS[0], WINDOWS[0])
        self.blocks = nn.ModuleList()
        for stage, depth in enumerate(DEPTHS):
            for source in (max(stage - 1, 0), *[stage] * (depth - 1)):
                window = None if len(self.blocks) in GLOBAL_BLOCKS else WINDOWS[source]
                self.blocks.append(HieraBlock(WIDTHS[source], WIDTHS[stage], window))

    def forward(self, rgb_1HW3: Tensor) -> list[Tensor]:
        """Each stage's map, finest first."""
        map_1DHW = self.patch_embed["projection"](normalise(rgb_1HW3))
        side = map_1DHW.shape[2]
        places_1DHW = F.interpolate(self.pos_embed, (side, side), mode="bicubic")
        places_1DHW = places_1DHW + self.pos_embed_window.tile(side // WINDOWS[0], side // WINDOWS[0])
        map_1HWD, maps = (map_1DHW + places_1DHW).permute(0, 2, 3, 1), {}
        for block in self.blocks:
            map_1HWD = block(map_1HWD)
            maps[map_1HWD.shape[-1]] = map_1HWD
        return list(maps.values())


def _pointwise(map_1HWD: Tensor, first: nn.Module, *others: nn.Module) -> Tensor:
    """1 x 1 convolutions in a row, multiplied into one."""
    weight = first.get_parameter("weight").flatten(1)
    bias: Tensor = first.get_parameter("bias")
    for layer in others:
        outer = layer.get_parameter("weight").flatten(1)
        weight, bias = outer @ weight, outer @ bias + layer.get_parameter("bias")
    return F.linear(map_1HWD, weight, bias)


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        neck = _group(convs=nn.ModuleList(nn.Conv2d(width, WIDTH, 1) for width in reversed(WIDTHS)))
        self.vision_encoder = nn.ModuleDict({"backbone": Hiera(), "neck": neck})
        self.mask_decoder = nn.ModuleDict(
            {"conv_s0": nn.Conv2d(WIDTH, WIDTH // 8, 1), "conv_s1": nn.Conv2d(WIDTH, WIDTH // 4, 1)}
        )
        self.prompt_encoder = nn.ModuleDict({"no_mask_embed": nn.Embedding(1, WIDTH)})
        self.no_memory_embedding = _zeros(1, 1, WIDTH)

    def forward(self, rgb_1HW3: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each cell, row by row: its features, those of its 4 quarters, and those of each quarter's 4 quarters."""
        finest, fine, cells, coarse = self.vision_encoder["backbone"](rgb_1HW3)
        of_coarse, of_cells, of_fine, of_finest = self.get_submodule("vision_encoder.neck.convs").children()
        no_mask_1D = self.prompt_encoder.get_parameter("no_mask_embed.weight")
        cells = _pointwise(cells, of_cells) + self.no_memory_embedding + no_mask_1D
        cells = cells + _pointwise(coarse, of_coarse).repeat_interleave(2, 1).repeat_interleave(2, 2)
        fine = _windows(_pointwise(fine, of_fine, self.mask_decoder["conv_s1"]), 2)
        finest = _windows(_pointwise(finest, of_finest, self.mask_decoder["conv_s0"]), 4)
        finest = finest.unflatten(2, (2, 2)).unflatten(1, (2, 2)).transpose(2, 3)
        return cells.flatten(0, 2).half(), fine.flatten(1).half(), finest.flatten(1).half()


class Attention(nn.Module):
    def __init__(self, inner: int) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(WIDTH, inner) for _ in range(3))
        self.o_proj = nn.Linear(inner, WIDTH)

    def forward(self, query_BQD: Tensor, key_BND: Tensor, value_BND: Tensor, bias_BN: Tensor | None = None) -> Tensor:
        projected = self.q_proj(query_BQD), self.k_proj(key_BND), self.v_proj(value_BND)
        return self.o_proj(attend(*projected, DECODER_HEADS, None if bias_BN is None else bias_BN[:, None]))


class TwoWayBlock(nn.Module):
    def __init__(self, is_first: bool) -> None:
        super().__init__()
        self.is_first, self.self_attn, self.mlp = is_first, Attention(WIDTH), Mlp(WIDTH, 2048, WIDTH, nn.ReLU())
        self.cross_attn_token_to_image, self.cross_attn_image_to_token = Attention(WIDTH // 2), Attention(WIDTH // 2)
        self.layer_norm1, self.layer_norm2, self.layer_norm3, self.layer_norm4 = (nn.LayerNorm(WIDTH) for _ in range(4))

    def forward(
        self, tokens_BTD: Tensor, cells_BND: Tensor, prompt_BTD: Tensor, places_BND: Tensor, bias_BN: Tensor
    ) -> tuple[Tensor, Tensor]:
        asking_BTD = tokens_BTD if self.is_first else tokens_BTD + prompt_BTD
        heard_BTD = self.self_attn(asking_BTD, asking_BTD, tokens_BTD)
        tokens_BTD = self.layer_norm1(heard_BTD if self.is_first else tokens_BTD + heard_BTD)
        placed_BND = cells_BND + places_BND
        seen_BTD = self.cross_attn_token_to_image(tokens_BTD + prompt_BTD, placed_BND, cells_BND, bias_BN)
        tokens_BTD = self.layer_norm2(tokens_BTD + seen_BTD)
        tokens_BTD = self.layer_norm3(tokens_BTD + self.mlp(tokens_BTD))
        told_BND = self.cross_attn_image_to_token(placed_BND, tokens_BTD + prompt_BTD, tokens_BTD)
        return tokens_BTD, self.layer_norm4(cells_BND + told_BND)


def _quartered(cells: Tensor, layer: nn.ConvTranspose2d) -> Tensor:
    """[.., D] -> [.., 4, D']. With a stride as long as its kernel, a transposed convolution is a linear layer."""
    return (cells @ layer.weight.flatten(2).transpose(1, 2).flatten(1)).unflatten(-1, (4, -1)) + layer.bias


class MaskDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.obj_score_token, self.iou_token, self.mask_tokens = (nn.Embedding(n, WIDTH) for n in (1, 1, MASKS))
        self.transformer = nn.ModuleDict(
            {
                "layers": nn.ModuleList([TwoWayBlock(is_first=True), TwoWayBlock(is_first=False)]),
                "final_attn_token_to_image": Attention(WIDTH // 2),
                "layer_norm_final_attn": nn.LayerNorm(WIDTH),
            }
        )
        self.upscale_conv1 = nn.ConvTranspose2d(WIDTH, WIDTH // 4, 2, 2)
        self.upscale_conv2 = nn.ConvTranspose2d(WIDTH // 4, WIDTH // 8, 2, 2)
        self.upscale_layer_norm = nn.LayerNorm(WIDTH // 4, 1e-6)
        self.output_hypernetworks_mlps = nn.ModuleList(
            Mlp(WIDTH, WIDTH, WIDTH // 8, nn.ReLU(), 1) for _ in range(MASKS)
        )
        self.iou_prediction_head = Mlp(WIDTH, WIDTH, MASKS, nn.ReLU(), 1)

    def forward(
        self, box_BTD: Tensor, cells_BND: Tensor, places_BND: Tensor, bias_BN: Tensor, fine: Tensor, finest: Tensor
    ) -> tuple[Tensor, Tensor]:
        asked_TD = torch.cat([self.obj_score_token.weight, self.iou_token.weight, self.mask_tokens.weight])
        tokens_BTD = prompt_BTD = torch.cat([asked_TD.expand(box_BTD.shape[0], -1, -1), box_BTD], 1)
        for block in self.transformer["layers"].children():
            tokens_BTD, cells_BND = block(tokens_BTD, cells_BND, prompt_BTD, places_BND, bias_BN)
        last_look = self.transformer["final_attn_token_to_image"]
        seen_BTD = last_look(tokens_BTD + prompt_BTD, cells_BND + places_BND, cells_BND, bias_BN)
        tokens_BTD = self.transformer["layer_norm_final_attn"](tokens_BTD + seen_BTD)

        fine = _quartered(cells_BND[:, : fine.shape[1]], self.upscale_conv1) + fine.unflatten(-1, (4, -1))
        fine = F.gelu(self.upscale_layer_norm(fine))
        finest = F.gelu(_quartered(fine, self.upscale_conv2) + finest.unflatten(-1, (4, 4, -1)))
        readers = [mlp(tokens_BTD[:, 2 + index]) for index, mlp in enumerate(self.output_hypernetworks_mlps)]
        return finest.flatten(1, 3) @ torch.stack(readers, 2), self.iou_prediction_head(tokens_BTD[:, 1]).sigmoid()


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.prompt_encoder = nn.ModuleDict(
            {"point_embed": nn.Embedding(4, WIDTH), "not_a_point_embed": nn.Embedding(1, WIDTH)}
        )
        self.shared_image_embedding = _group(positional_embedding=_zeros(2, WIDTH // 2))
        self.mask_decoder = MaskDecoder()

    def forward(
        self, boxes_B4: Tensor, cells_BND: Tensor, centres_BN2: Tensor, bias_BN: Tensor, fine: Tensor, finest: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Logits [B, 16 M, K] of the first M cells, which `fine` and `finest` belong to, and predicted IoUs [B, K].

        Boxes and the cells' centres are fractions of the image. A cell's bias is the log of how many it stands for.
        """
        stored = self.prompt_encoder.get_parameter
        corners_B2D = self._places(boxes_B4.unflatten(1, (2, 2))) + stored("point_embed.weight")[2:]
        end_B1D = stored("not_a_point_embed.weight").expand(boxes_B4.shape[0], -1, -1)
        box_B3D, places_BND = torch.cat([corners_B2D, end_B1D], 1), self._places(centres_BN2)
        return self.mask_decoder(box_B3D, cells_BND.float(), places_BND, bias_BN, fine.float(), finest.float())

    def _places(self, points_BN2: Tensor) -> Tensor:
        angles = (2 * points_BN2 - 1) @ (
            2 * math.pi * self.get_parameter("shared_image_embedding.positional_embedding")
        )
        return torch.cat([angles.sin(), angles.cos()], -1)
