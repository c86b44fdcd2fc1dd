"""Kernel ridge regression on one-hot classes. Suffixes: M samples, N points, K classes, F features."""

from typing import NamedTuple

import numpy as np

from lookalike.models.corrections.scene import squared_distances

POINTS_AT_ONCE = 2048


class Ridge(NamedTuple):
    samples_MF: np.ndarray
    falloff: float
    weights_MK: np.ndarray

    @staticmethod
    def fit(samples_MF: np.ndarray, class_M: np.ndarray, falloff: float, penalty: float) -> Ridge:
        """`falloff` is of the Gaussian kernel, at the median distance of two samples. Every class must have one."""
        targets_MK = class_M[:, None] == np.arange(class_M.max() + 1)
        squares_MM = squared_distances(samples_MF, samples_MF)
        falloff /= float(np.median(squares_MM[~np.eye(len(class_M), dtype=bool)])) + 1e-3
        rarity_M = np.sqrt(targets_MK.sum(0).mean() / targets_MK.sum(0))[class_M]
        kernel_MM = np.exp(-falloff * squares_MM) + 1 + np.diag(penalty / rarity_M)
        return Ridge(samples_MF, falloff, np.linalg.solve(kernel_MM, targets_MK))

    @property
    def nbytes(self) -> int:
        return self.samples_MF.nbytes + self.weights_MK.nbytes

    def predict(self, points_NF: np.ndarray) -> np.ndarray:
        """[N, K]: about 1 for a point's class, and 0 for the others."""
        parts = np.split(points_NF, range(POINTS_AT_ONCE, len(points_NF), POINTS_AT_ONCE))
        kernels = (np.exp(-self.falloff * squared_distances(part_NF, self.samples_MF)) + 1 for part_NF in parts)
        return np.concatenate([kernel_NM @ self.weights_MK for kernel_NM in kernels])
