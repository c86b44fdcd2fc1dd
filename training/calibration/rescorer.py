"""Refitting a rescorer's last layer to a few images. It moves from its old weights only as far as they bear out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from lookalike.models.rescoring.network import Rescorer
from lookalike.training.rescoring.episodes import Episode

PENALTIES = (3000, 300, 30)
"""On the squared change of a unit's weight, in logits for each standard deviation. Cross-validation takes one."""
LOOSE_PENALTY = 10
"""The same for the bias, and for the weight of the old correction as a whole."""
FOLDS = 4
LEAST_LOGIT = -5
"""Pairs that score less are plainly wrong, and most of all pairs."""


class Pairs(NamedTuple):
    features_PF: np.ndarray
    logit_P: np.ndarray
    worth_P: np.ndarray
    fold_P: np.ndarray

    def select(self, which_P: np.ndarray) -> Pairs:
        return Pairs(*(array[which_P] for array in self))

    def loss(self, change_F: np.ndarray) -> tuple[float, np.ndarray]:
        """The cross-entropy, and its gradient."""
        logit_P = self.logit_P + self.features_PF @ change_F
        loss = (np.logaddexp(0, logit_P) - self.worth_P * logit_P).sum()
        return loss, (expit(logit_P) - self.worth_P) @ self.features_PF

    def fit(self, penalty: float) -> np.ndarray:
        penalty_F = np.append(np.full(self.features_PF.shape[1] - 2, penalty), [LOOSE_PENALTY] * 2)

        def penalised(change_F: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient_F = self.loss(change_F)
            return loss + penalty_F @ change_F**2 / 2, gradient_F + penalty_F * change_F

        return minimize(penalised, np.zeros(len(penalty_F)), jac=True, method="L-BFGS-B").x

    def held_out_loss(self, penalty: float) -> float:
        folds = (self.fold_P == fold for fold in np.unique(self.fold_P))
        return sum(self.select(out_P).loss(self.select(~out_P).fit(penalty))[0] for out_P in folds)


def refit(prior: Rescorer, by_set: Sequence[Sequence[Episode]]) -> Rescorer:
    parts = [
        Pairs(prior.hidden(one.cues), logit_P, one.worth_P, np.full(len(logit_P), each.image % FOLDS)).select(
            logit_P > LEAST_LOGIT
        )
        for of_set in by_set
        for each in of_set
        for scan in each.scans
        for one in scan.values()
        for logit_P in [prior.logits(one.cues)]
    ]
    if not any(len(part.logit_P) for part in parts):
        raise ValueError("the trained model finds nothing on the held-out images: lower optimiser.learning_rate")
    pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    # The features are each hidden unit and the old correction, all standardised, and a constant.
    weight_H, hidden_PH = prior.tensors["2.weight"][0], pairs.features_PF.astype(float)
    directions_HG = np.column_stack([np.eye(len(weight_H)), weight_H])
    directions_HG /= (hidden_PH @ directions_HG).std(0) + 1e-3
    mean_H = hidden_PH.mean(0)
    pairs = pairs._replace(features_PF=np.column_stack([(hidden_PH - mean_H) @ directions_HG, np.ones(len(hidden_PH))]))

    change_F = pairs.fit(min(PENALTIES, key=pairs.held_out_loss))
    change_H = directions_HG @ change_F[:-1]
    changes = {"2.weight": change_H[None], "2.bias": change_F[-1] - mean_H @ change_H}
    changed = {name: (prior.tensors[name] + change).astype(np.float32) for name, change in changes.items()}
    return prior._replace(tensors=prior.tensors | changed)
