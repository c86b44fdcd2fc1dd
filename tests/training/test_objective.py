"""Integration, denoising, the two modes and the ablation's switches."""

import pytest
import torch
from torch import tensor

from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.detr_vip.tensors import Memory
from lookalike.training.config import Losses, Prompting
from lookalike.training.data.batches import Batch, Images
from lookalike.training.data.corpus import Corpus
from lookalike.training.denoising import Denoising, jitter
from lookalike.training.integration import integrate, pool_prompts
from lookalike.training.trainer import Trainer

NO, YES = tensor([False, False]), tensor([True, True])


def images(**fields):
    return Images(**dict.fromkeys(Images._fields) | fields)


def integrated(same_image=NO, promptable=((True, True), (True, True)), **settings):
    """The first image has classes 0 and 1, with the prompts 2 and 10. The second has class 0, with the prompt 4."""
    pool = pool_prompts(tensor([[2.0, 10.0], [4.0, 99.0]])[..., None].expand(2, 2, 4), tensor([[0, 1], [0, -1]]))
    batch = images(same_image_B=same_image, keep_semantic_B=YES, promptable_BC=tensor(promptable))
    prompts, classes = integrate(pool, batch, Prompting(**settings), semantic_width=1)
    return [
        {int(label): prompt[[0, -1]].tolist() for label, prompt in zip(*image, strict=True) if label >= 0}
        for image in zip(classes, prompts, strict=True)
    ]


def test_integration_gives_every_image_the_mean_of_each_class_without_sizes():
    assert integrated() == [{0: [3, 0], 1: [10, 0]}] * 2


def test_without_integration_an_image_has_only_its_own_prompts():
    assert integrated(global_integration=False) == [{0: [2, 0], 1: [10, 0]}, {0: [4, 0]}]


def test_own_prompts_are_left_out_where_there_are_others():
    assert integrated(leave_out_own=True) == [{0: [4, 0], 1: [10, 0]}, {0: [2, 0], 1: [10, 0]}]


def test_only_an_image_prompted_from_itself_is_told_sizes():
    assert integrated(same_image=tensor([False, True])) == [{0: [3, 0], 1: [10, 0]}, {0: [4, 4]}]


def test_a_class_that_may_be_in_an_image_unlabelled_is_not_its_negative():
    assert integrated(promptable=((True, True), (True, False)))[1] == {0: [3, 0]}


def test_jitter_moves_each_edge_by_half_the_size_and_stays_inside():
    moved = jitter(tensor([[[0.5, 0.2, 0.4, 0.2]]]), tensor([0.5, -1.5, 1.0, 0.0]))
    torch.testing.assert_close(moved, tensor([[[0.65, 0.15, 0.5, 0.3]]]))  # xyxy 0.4, 0, 0.9, 0.3


def test_denoising_groups_have_near_positives_far_negatives_and_see_no_other_group():
    denoising = Denoising(PRESETS["swin-t"], Losses(), detection_classes=1000)
    box, classes = tensor([0.5, 0.5, 0.1, 0.2]), tensor([[0, 1, 2], [1, -1, -1]])
    layout = box_index, negative, group = denoising.layout(classes)
    assert len(group) == 100 // 3 * 6
    assert box_index[:, :7].tolist() == [[0, 1, 2, 0, 1, 2, 0], [0, -1, -1, 0, -1, -1, 0]]
    assert (negative[:7].tolist(), group[:7].tolist()) == ([False] * 3 + [True] * 3 + [False], [0] * 6 + [1])

    batch = Batch(images(boxes_BM4=box.expand(2, 3, 4), classes_BM=classes, noise_seed_B=tensor([0, 1])), False, False)
    content, boxes, allowed = denoising(Memory([], None, []), batch, layout)
    reach = ((boxes[0, :, :2] - box[:2]).abs() + (boxes[0, :, 2:] - box[2:]).abs() / 2) / (box[2:] / 2)
    assert reach[~negative].max() < 1
    assert reach[negative].min() >= 0.5  # crossed edges
    assert reach[negative].quantile(0.3) >= 1
    swapped = (content[0] != denoising.content(box_index[0])).any(-1)
    assert swapped.float().mean().item() == pytest.approx(0.25, abs=0.1)
    assert not allowed[0, :900, 900:].any()
    assert allowed[0, 900].nonzero().flatten().tolist() == list(range(906))

    content = denoising(Memory([], None, []), batch._replace(grounding=True), layout).content_BQD
    assert (content[0] == denoising.content.weight[-1]).all()


def backpropagated(config):
    trainer = Trainer(config, Corpus.read(config.data))
    losses = trainer.backpropagate(0, trainer.batches[0])
    assert all(0 < value < 1e4 for value in losses.values())
    return losses, {name for name, value in trainer.objective.named_parameters() if value.grad is not None}


@pytest.mark.parametrize("name", ["small", "swin-t"])
def test_each_mode_trains_its_own_class_heads(tiny_config, name):
    _, visual = backpropagated(tiny_config(name, prompting={"text_share": 1e-9}))
    _, text = backpropagated(tiny_config(name, prompting={"text_share": 1}))
    assert all(".classify." in key or ".presence." in key or "look" in key for key in visual - text)
    assert all(key.startswith("text_heads.") for key in text - visual)
    assert len(text - visual) == sum(".classify." in key or ".presence." in key for key in visual) > 0


DETECTION = {"classes", "l1", "giou", "denoising"}


@pytest.mark.parametrize(
    ("name", "changes", "terms", "parts"),
    [
        ("vis-gdino", {}, set(), set()),
        ("vis-gdino", {"losses": {"alignment": 1}}, {"alignment"}, set()),
        ("vis-gdino", {"losses": {"contrastive": 1}}, {"contrastive"}, set()),
        ("vis-gdino", {"network": {"encoder_fusion": "full"}}, set(), {"fusions"}),
        ("vis-gdino", {"network": {"encoder_fusion": "selective"}}, {"gate"}, {"fusions", "gates"}),
        ("vis-gdino", {"network": {"decoder_fusion": "full"}}, set(), {"fuse"}),
        ("swin-l", {"precision": "bf16"}, {"gate", "alignment", "distillation"}, {"fusions", "gates", "fuse"}),
    ],
)
def test_each_switch_adds_its_loss_or_its_layers_to_the_baseline(tiny_config, name, changes, terms, parts):
    losses, trained = backpropagated(tiny_config(name, prompting={"text_share": 0}, **changes))
    assert losses.keys() == DETECTION | terms
    assert {part for key in trained for part in key.split(".")} & {"fusions", "gates", "fuse"} == parts
