"""Where tracks should be by now: a Kalman filter with steps of any length. Distances are relative to a box's size."""

import numpy as np

JITTER = 0.1
"""The deviation of a detection's centre."""
SIZE_JITTER = 0.15
"""And of the logarithms of its sides."""
SIZE_DRIFT = 0.15
SPEED_DRIFT = 0.35
"""How much those logarithms, and the speed in sizes a second, wander in one second."""
FIRST_SPEED = 1.0
"""The deviation of the speed of something that has been seen once."""
TAILS = 4
"""Degrees of freedom. A box that is half hidden is far off, much more often than a normal law allows."""
SHIFT_TOLERANCE, LONGEST_SHIFT, SHIFT_VOTERS, LEAST_VOTES = 0.25, 6, 32, 3

STATE = np.dtype(
    [(name, float, 2) for name in ("centre", "speed", "log_size", "centre_var", "covar", "speed_var")]
    + [("size_var", float, 1)]
)
"""Each axis is filtered on its own."""


def centres(boxes_N4: np.ndarray) -> np.ndarray:
    return (boxes_N4[:, :2] + boxes_N4[:, 2:]) / 2


def start(boxes_N4: np.ndarray, others_T: np.ndarray) -> np.ndarray:
    """If most of `others_T` move as one, as on a belt, the newcomers are taken to move with them."""
    new_N = np.zeros(len(boxes_N4), STATE)
    new_N["centre"], new_N["log_size"], new_N["size_var"] = centres(boxes_N4), _log_sizes(boxes_N4), SIZE_JITTER**2
    new_N["centre_var"], new_N["speed_var"] = (JITTER * _scales(new_N)) ** 2, (FIRST_SPEED * _scales(new_N)) ** 2
    if len(new_N) and len(others_T) >= LEAST_VOTES:
        flow_2 = np.median(others_T["speed"], 0)
        if (np.hypot(*(others_T["speed"] - flow_2).T) < np.hypot(*flow_2) / 2).mean() > 2 / 3:
            new_N["speed"] = flow_2
    return new_N


def predict(states_T: np.ndarray, step_s: float) -> None:
    noise_T2 = (SPEED_DRIFT * _scales(states_T)) ** 2 * step_s
    states_T["centre"] += states_T["speed"] * step_s
    states_T["centre_var"] += 2 * step_s * states_T["covar"] + step_s**2 * (states_T["speed_var"] + noise_T2 / 3)
    states_T["covar"] += step_s * (states_T["speed_var"] + noise_T2 / 2)
    states_T["speed_var"] += noise_T2
    states_T["size_var"] += SIZE_DRIFT**2 * step_s


def corrected(states_N: np.ndarray, boxes_N4: np.ndarray) -> np.ndarray:
    """A box of an unexpected size is probably of a part of the object, so its centre is trusted less."""
    new_N, growth_N2 = states_N.copy(), _log_sizes(boxes_N4) - states_N["log_size"]
    slip_N2 = (np.exp(growth_N2) - 1) * np.exp(states_N["log_size"]) / 2
    total_N2 = states_N["centre_var"] + (JITTER * _scales(states_N)) ** 2 + slip_N2**2
    gain_N2, speed_gain_N2 = states_N["centre_var"] / total_N2, states_N["covar"] / total_N2
    error_N2 = centres(boxes_N4) - states_N["centre"]
    new_N["centre"] += gain_N2 * error_N2
    new_N["speed"] += speed_gain_N2 * error_N2
    new_N["speed_var"] -= speed_gain_N2 * states_N["covar"]
    new_N["covar"] *= 1 - gain_N2
    new_N["centre_var"] *= 1 - gain_N2
    size_gain_N1 = states_N["size_var"] / (states_N["size_var"] + SIZE_JITTER**2)
    new_N["log_size"] += size_gain_N1 * growth_N2
    new_N["size_var"] *= 1 - size_gain_N1
    return new_N


def place_costs(states_T: np.ndarray, boxes_N4: np.ndarray) -> np.ndarray:
    """[T, N] negative log likelihoods, which are 0 for a box just where a well-known track should be."""
    least_T2 = (JITTER * _scales(states_T)) ** 2
    total_T2 = states_T["centre_var"] + least_T2
    return _costs(states_T["centre"], total_T2, centres(boxes_N4)) + np.log(total_T2 / least_T2).sum(1)[:, None] / 2


def size_costs(states_T: np.ndarray, boxes_N4: np.ndarray) -> np.ndarray:
    return _costs(states_T["log_size"], np.tile(states_T["size_var"] + SIZE_JITTER**2, 2), _log_sizes(boxes_N4))


def common_shift(states_T: np.ndarray, boxes_N4: np.ndarray, alike_TN: np.ndarray) -> np.ndarray:
    """[2]: by how much most tracks miss a box like theirs, as when the camera turns or a belt starts. Usually 0."""
    voters = slice(None, None, len(states_T) // SHIFT_VOTERS + 1)
    states_T, alike_TN = states_T[voters], alike_TN[voters]
    misses_TN2, sides_T1 = centres(boxes_N4) - states_T["centre"][:, None], _scales(states_T).min(1, keepdims=True)
    lengths_TN = np.where(alike_TN, np.hypot(misses_TN2[..., 0], misses_TN2[..., 1]) / sides_T1, np.inf)
    track_P, box_P = np.nonzero(lengths_TN < LONGEST_SHIFT)
    nearest = np.argsort(lengths_TN[track_P, box_P])[: 16 * SHIFT_VOTERS]
    track_P, box_P = track_P[nearest], box_P[nearest]
    shifts_P2 = misses_TN2[track_P, box_P]
    agree_PP = np.linalg.norm(shifts_P2[:, None] - shifts_P2, axis=2) < SHIFT_TOLERANCE * sides_T1[track_P, 0]
    votes_P = (agree_PP @ np.eye(len(states_T))[track_P] > 0).sum(1)
    in_place = (lengths_TN < SHIFT_TOLERANCE).any(1).sum()
    if votes_P.max(initial=0) < max(LEAST_VOTES, len(states_T) / 2, 2 * in_place):
        return np.zeros(2)
    # Evenly spaced objects fit several shifts about as well, and the shortest is the likeliest.
    return shifts_P2[agree_PP[np.argmax(votes_P >= 0.8 * votes_P.max())]].mean(0)


def _costs(means_T2: np.ndarray, variances_T2: np.ndarray, values_N2: np.ndarray) -> np.ndarray:
    squares_TN = sum((values_N2[:, axis] - means_T2[:, [axis]]) ** 2 / variances_T2[:, [axis]] for axis in (0, 1))
    return (TAILS + 2) / 2 * np.log1p(squares_TN / TAILS)


def _log_sizes(boxes_N4: np.ndarray) -> np.ndarray:
    return np.log((boxes_N4[:, 2:] - boxes_N4[:, :2]).clip(1))


def _scales(states_T: np.ndarray) -> np.ndarray:
    """[T, 2]: each side, drawn halfway to the box's mean side."""
    return np.exp((states_T["log_size"] + states_T["log_size"].mean(1, keepdims=True)) / 2)
