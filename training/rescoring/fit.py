"""Fitting the rescorer's network to episodes."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from lookalike.models.rescoring.network import CUE_LIMIT, Rescorer
from lookalike.training.rescoring.episodes import Episode

HIDDEN, STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 64, 1500, 1024, 1e-2, 0.3
TRUST = 0.7
"""The share of the fitted correction that is applied. On sets left out of the fit, the whole of it overshoots."""
LEAST_NOISE, NOISE_PER_SHIFT = 0.2, 1.5
"""Each cue is fitted under noise, the more as its mean differs between sets, so that it cannot tell the set."""
OBJECTS_OF_A_SMALL_SET = 60
"""Sets weigh about the same however many objects they have, unless they have hardly more than this."""


def fit(sets: Sequence[Sequence[Episode]], weights: Sequence[float]) -> Rescorer:
    by_set = [[one for each in episodes for scan in each.scans for one in scan.values()] for episodes in sets]
    passes = [one for each in by_set for one in each]
    names = list(passes[0].cues)
    columns = [np.concatenate([one.cues[name] for one in passes]) for name in names]
    cues_PC = torch.from_numpy(np.stack(columns, 1, dtype=np.float32))
    worth_by_set = [torch.cat([torch.from_numpy(one.worth_P).float() for one in each]) for each in by_set]
    worth_P, logit_P = torch.cat(worth_by_set), cues_PC[:, names.index("logit")]
    weight_P = torch.cat(
        [
            torch.full_like(worth, weight / (float(worth.sum()) + OBJECTS_OF_A_SMALL_SET))
            for worth, weight in zip(worth_by_set, weights, strict=True)
        ]
    )

    # Most pairs are plainly wrong. The others are drawn more often, and their loss is scaled back to match.
    interest_P = logit_P.sigmoid() + worth_P + 0.01
    share_P = weight_P * interest_P / (weight_P @ interest_P)
    mean_C = share_P @ cues_PC
    deviation_C = (share_P @ (cues_PC - mean_C) ** 2).sqrt() + 1e-3
    standard_PC = ((cues_PC - mean_C) / deviation_C).clamp(-CUE_LIMIT, CUE_LIMIT)
    sizes = [len(worth) for worth in worth_by_set]
    means = [
        share @ cues / share.sum() for share, cues in zip(share_P.split(sizes), standard_PC.split(sizes), strict=True)
    ]
    noise_C = (LEAST_NOISE**2 + NOISE_PER_SHIFT**2 * torch.stack(means).var(0, correction=0)).sqrt()

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(len(names), HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, 1))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=STEPS)
    for rows in torch.multinomial(share_P, STEPS * BATCH, replacement=True).view(STEPS, BATCH):
        logits = logit_P[rows] + network(standard_PC[rows] + noise_C * torch.randn(BATCH, len(names)))[:, 0]
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits, worth_P[rows], 1 / interest_P[rows]).backward()
        optimiser.step()
        schedule.step()
    tensors = network.state_dict() | {"mean": mean_C, "deviation": deviation_C}
    tensors |= {name: TRUST * tensors[name] for name in ("2.weight", "2.bias")}
    return Rescorer(names, {name: tensor.numpy() for name, tensor in tensors.items()})
