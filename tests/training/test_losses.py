"""Each loss against its formula, on cases small enough to work by hand."""

from math import exp, log

import pytest
import torch
from pytest import approx
from torch import tensor

from lookalike.models.detr_vip.tensors import Prediction
from lookalike.training.config import Losses
from lookalike.training.losses.boxes import box_distance
from lookalike.training.losses.classes import focal_loss, iou_aware_loss
from lookalike.training.losses.detection import dense_box_loss, gate_loss, presence_loss, set_losses
from lookalike.training.losses.matching import Targets, match, matching_cost
from lookalike.training.losses.prompts import alignment_loss, contrastive_loss, distillation_loss

BOX, SHIFTED, FAR = [0.3, 0.5, 0.2, 0.4], [0.4, 0.6, 0.2, 0.4], [0.8, 0.5, 0.2, 0.4]
SHIFTED_GIOU = 0.03 / 0.13 - (0.15 - 0.13) / 0.15  # they share 0.1 x 0.3, in a hull of 0.3 x 0.5


def positive(score):
    return -0.25 * (1 - score) ** 2 * log(score)


def negative(score):
    return -0.75 * score**2 * log(1 - score)


def predict(scores, boxes):
    return Prediction(tensor([scores]).logit(), tensor([boxes]))


def targets(boxes, prompts, valid):
    return Targets(tensor([boxes]), tensor([prompts]), tensor([valid]))


@pytest.mark.parametrize(
    ("other", "l1", "iou", "giou"), [(BOX, 0, 1, 1), (SHIFTED, 0.2, 3 / 13, SHIFTED_GIOU), (FAR, 0.5, 0, -3 / 7)]
)
def test_box_distances(other, l1, iou, giou):
    assert list(box_distance(tensor(BOX), tensor(other))) == approx([l1, iou, giou], abs=1e-6)


def test_focal_loss():
    loss = focal_loss(tensor([0.8, 0.8]).logit(), tensor([True, False]))
    assert loss.tolist() == approx([0.25 * 0.04 * 0.223144, 0.75 * 0.64 * 1.609438], rel=1e-4)


def test_iou_aware_loss_aims_at_the_iou_to_the_power_of_one_and_a_half():
    loss = iou_aware_loss(tensor([0.8, 0.8]).logit(), tensor([True, False]), tensor(0.25))
    assert loss.tolist() == approx([-0.125 * log(0.8) - 0.875 * log(0.2), -0.75 * 0.8**1.5 * log(0.2)], rel=1e-5)


def test_matching_cost_counts_every_valid_prompt():
    cost = matching_cost(predict([[0.3, 0.8, 0.9]], [SHIFTED]), targets([BOX], [1], [True, True, False]))
    assert cost.item() == approx(2 * (positive(0.8) + negative(0.3)) + 5 * 0.2 - 2 * SHIFTED_GIOU, rel=1e-5)


def test_matching_minimises_the_total_and_skips_padding():
    """The first query is the nearest to both boxes, and a greedy matcher would give it the first."""
    at = [[x, 0.5, 0.2, 0.2] for x in (0.45, 0.3, 0.9, 0.4, 0.52)]
    assert match(predict([[0.5]] * 3, at[:3]), targets([*at[3:], at[2]], [0, 0, -1], [True])).tolist() == [[1, 0, -1]]


def test_set_losses_are_weighted_and_divided_by_the_number_of_matches():
    prediction = predict([[0.3, 0.8, 0.9], [0.1, 0.2, 0.9], [0.6, 0.4, 0.9]], [SHIFTED, BOX, FAR])
    losses = set_losses(prediction, tensor([[0, -1, 1]]), targets([BOX, FAR], [1, 0], [True, True, False]), Losses())
    classes = positive(0.8) + positive(0.6) + sum(map(negative, (0.3, 0.1, 0.2, 0.4)))
    assert losses.tolist() == approx([classes / 2, 5 * 0.2 / 2, 2 * (1 - SHIFTED_GIOU) / 2], rel=1e-5)


def test_gate_loss_reads_only_the_tokens_of_the_proposals():
    logits = tensor([[[0.2], [0.99], [0.7]]]).logit()
    loss = gate_loss(logits, tensor([[2, 0]]), tensor([[0, -1]]), targets([BOX], [0], [True]))
    assert loss.item() == approx(positive(0.7) + negative(0.2), rel=1e-5)


def test_presence_loss_scores_the_best_token_of_each_prompt():
    logits = tensor([[[0.2, 0.4, 0.9], [0.7, 0.1, 0.9]]]).logit()
    loss = presence_loss(logits, targets([BOX], [0], [True, True, False]))
    assert loss.item() == approx((-3 * log(0.7) - log(0.6)) / 2, rel=1e-5)


def test_dense_box_loss_is_the_mean_over_the_tokens_near_a_box():
    anchors = tensor([[x, 0.5, 0.1, 0.1] for x in (0.28, 0.32, 0.7)])
    loss = dense_box_loss(tensor([[BOX, SHIFTED, FAR]]), anchors, targets([BOX], [0], [True]), Losses())
    assert loss.item() == approx((5 * 0.2 + 2 * (1 - SHIFTED_GIOU)) / 2, rel=1e-5)


def test_alignment_is_a_cross_entropy_of_cosines_at_a_tenth():
    semantic, texts = tensor([[[3.0, 4.0], [1.0, 1.0]]]), tensor([[[2.0, 0.0], [0.0, 5.0], [3.0, 4.0]]])
    loss = alignment_loss(semantic, tensor([[7, -1]]), texts, tensor([[7, 2, -1]]))
    assert loss.item() == approx(-log(exp(6) / (exp(6) + exp(8))), rel=1e-5)


def test_distillation_includes_the_diagonal_and_has_two_temperatures():
    loss = distillation_loss(tensor([[2.0, 0.0], [3.0, 4.0]]), tensor([[5.0, 0.0], [4.0, 3.0]]))
    teacher, student = 1 / (1 + exp((0.8 - 1) / 0.07)), 1 / (1 + exp((0.6 - 1) / 0.1))
    assert loss.item() == approx(-teacher * log(student) - (1 - teacher) * log(1 - student), rel=1e-4)


def test_contrastive_loss_averages_over_prompts_that_have_a_positive():
    loss = contrastive_loss(tensor([[1.0, 0.0], [3.0, 4.0], [0.0, 1.0]]), tensor([4, 4, 9]))
    assert loss.item() == approx(-(log(exp(6) / (exp(6) + 1)) + log(exp(6) / (exp(6) + exp(8)))) / 2, rel=1e-5)
    assert contrastive_loss(torch.eye(2), tensor([4, 9])).item() == 0
