"""Properties of the network, in each preset's design."""

import json
from pathlib import Path

import pytest
import torch
from networks import pixels, seeded_head, tiny_network
from transformers import Dinov2Model, SwinConfig, SwinForImageClassification

from lookalike.models.checkpoint import CHECKPOINT_FILE, SHIPPED_DETECTOR
from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.storage import load_detector
from lookalike.models.detr_vip.trunks import normalise
from lookalike.models.towers.swin import build_swin

BOXES = torch.tensor(
    [
        [[0.4, 0.17, 0.12, 0.15], [0.9, 0.6, 0.16, 0.2]],
        [[0.5, 0.5, 0.6, 0.3], [0.5, 0.5, 0.5, 0.5]],
        [[0.1, 0.85, 0.15, 0.2], [0.5, 0.5, 0.5, 0.5]],
    ]
)[None]
VALID = torch.tensor([[[True, True], [True, False], [True, False]]])
ALL = torch.ones(1, 3, dtype=torch.bool)
CLOSE = {"atol": 2e-4, "rtol": 1e-4}


def see(model, name="coins"):
    return model.encode_image(pixels(name, 6 * model.config.size_step, 4 * model.config.size_step))


@pytest.fixture(scope="module", params=PRESETS)
def model(request):
    return tiny_network(request.param, gate_threshold=1e-6)


def test_a_prompt_depends_on_neither_other_groups_nor_padding_nor_the_order_of_its_boxes(model):
    features = see(model)
    together = model.encode_prompts(features, BOXES, VALID)
    assert together.shape == (1, 3, model.config.prompt_width)
    alone = model.encode_prompts(features, BOXES[:, 1:2, :1], VALID[:, 1:2, :1])
    torch.testing.assert_close(alone, together[:, 1:2], **CLOSE)
    torch.testing.assert_close(model.encode_prompts(features, BOXES.flip(2), VALID.flip(2)), together, **CLOSE)


def test_detections_depend_on_neither_the_order_of_prompts_nor_padding(model):
    features = see(model)
    prompts = model.encode_prompts(features, BOXES, VALID)
    logits, boxes, _ = model.detect(features, prompts, ALL).layers[-1]
    assert (logits.shape, boxes.shape) == ((1, 20, 3), (1, 20, 4))

    padded = torch.cat([prompts.flip(1), torch.randn_like(prompts[:, :1])], 1)
    other = model.detect(features, padded, torch.tensor([[True, True, True, False]])).layers[-1]
    torch.testing.assert_close((other.logits_BQK[..., :3].flip(-1), other.boxes_BQ4), (logits, boxes), **CLOSE)
    assert other.logits_BQK[..., 3].sigmoid().max() == 0


def test_an_image_does_not_depend_on_its_batch(model):
    def run(*names):
        size = 6 * model.config.size_step, 4 * model.config.size_step
        features = model.encode_image(torch.cat([pixels(name, *size) for name in names]))
        prompts = model.encode_prompts(features, BOXES.repeat(len(names), 1, 1, 1), VALID.repeat(len(names), 1, 1))
        logits, boxes, _ = model.detect(features, prompts, ALL.repeat(len(names), 1)).layers[-1]
        return logits[-1], boxes[-1]

    torch.testing.assert_close(run("astronaut", "coins"), run("coins"), **CLOSE)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("fusion", "forced"), [("selective", False), ("selective", True), ("full", False)])
def test_with_every_prompt_gated_out_the_image_takes_nothing_from_them(preset, fusion, forced):
    model = tiny_network(preset, gate_threshold=1 - 1e-9, encoder_fusion=fusion)
    features = see(model)
    prompts = model.encode_prompts(features, BOXES, VALID)
    first, second = (model.detect(features, each, ALL, ALL & forced) for each in (prompts, prompts / 2))
    assert all(layer.logits_BQK.isfinite().all() and layer.boxes_BQ4.isfinite().all() for layer in first.layers)
    assert torch.equal(first.memory.levels[-1], second.memory.levels[-1]) == (fusion == "selective" and not forced)


@pytest.mark.parametrize(("preset", "levels", "millions"), [("swin-t", 4, 27.5), ("swin-l", 5, 195.2)])
def test_the_paper_presets_have_their_published_sizes(preset, levels, millions):
    with torch.device("meta"):
        model = DetrVip(PRESETS[preset])
    assert sum(tensor.numel() for tensor in model.trunk.tower.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)
    assert (len(model.trunk.neck), list(model.encoder.gates)) == (levels, ["3", "4", "5"])


def test_swin_takes_its_weights_from_a_published_classifier(tmp_path):
    tower = tiny_network("swin-t").config.tower
    sizes = {"embed_dim": tower.width, "depths": list(tower.depths), "num_heads": list(tower.heads)}
    published = SwinForImageClassification(SwinConfig(**sizes))
    published.save_pretrained(tmp_path)
    loaded = build_swin(tower, tmp_path)
    torch.testing.assert_close(loaded.swin.encoder.state_dict(), published.swin.encoder.state_dict())


def test_dinov2_matches_transformers_on_a_wide_image():
    tower = load_detector(SHIPPED_DETECTOR / CHECKPOINT_FILE).trunk.tower
    reference = Dinov2Model.from_pretrained(tower.config.repository, revision=tower.config.revision)
    image = normalise(pixels("coffee", 294, 182))
    with torch.no_grad():
        hidden = reference(image, output_hidden_states=True).hidden_states
        expected = [reference.layernorm(hidden[depth][:, 1:]) for depth in tower.config.taps]
    torch.testing.assert_close([tap.flatten(1, 2) for tap in tower(image)], expected, atol=2e-3, rtol=0)


@torch.no_grad()
def test_small_gives_the_outputs_of_the_prototype_that_first_trained_it():
    """The file holds what that separate implementation made of these weights, pixels and boxes."""
    expected = json.loads((Path(__file__).parents[1] / "data" / "prototype-outputs.json").read_text())
    model = load_detector(SHIPPED_DETECTOR / CHECKPOINT_FILE)
    model.load_state_dict(seeded_head(model), strict=False)
    features = model.encode_image(pixels("coins", 224, 224))
    logits, boxes, _ = model.detect(features, model.encode_prompts(features, BOXES, VALID), ALL).layers[-1]
    found = torch.cat([logits, boxes], -1)[0]
    assert torch.cdist(torch.tensor(expected), found, p=torch.inf).amin(1).max() < 5e-3
