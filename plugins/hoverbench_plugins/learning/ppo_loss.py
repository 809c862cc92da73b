"""The gradients of PPO's losses at the networks' outputs. M world steps, U drones, A numbers in an action.

Autograd would spend half as long on these few numbers as on the networks. The tests compare the two.
"""

import math

import numpy as np

import hoverbench as hb

HUBER_DELTA = 10.0


@hb.kernel
def policy_gradients(
    mean: hb.Array,
    log_std: hb.Array,
    actions: hb.Array,
    old_log_density: hb.Array,
    advantage: hb.Array,
    clip: float,
    entropy_weight: float,
) -> tuple[hb.Array, hb.Array]:
    """Of the clipped surrogate loss with its entropy bonus, by `mean` (M, U, A) and by `log_std`.

    `log_std` is (1 or U, A), `advantage` is (M, 1 or U), and log densities leave out their constant.
    """
    steps, drones, numbers = mean.shape
    by_mean, by_log_std = np.empty(mean.shape, np.float32), np.empty(log_std.shape, np.float32)
    precision = np.empty(log_std.shape, np.float32)
    for copy in range(len(log_std)):
        for a in range(numbers):
            precision[copy, a] = math.exp(-log_std[copy, a])
            by_log_std[copy, a] = -entropy_weight / len(log_std)
    for u in range(drones):
        copy, column = u % len(log_std), u % advantage.shape[1]
        for m in range(steps):
            log_ratio = -old_log_density[m, u]
            for a in range(numbers):
                noise = (actions[m, u, a] - mean[m, u, a]) * precision[copy, a]
                log_ratio -= noise * noise / 2 + log_std[copy, a]
            ratio, worth = math.exp(log_ratio), advantage[m, column]
            is_clipped = ratio > 1 + clip if worth > 0 else ratio < 1 - clip
            by_log_density = 0.0 if is_clipped else -ratio * worth / (steps * drones)
            for a in range(numbers):
                noise = (actions[m, u, a] - mean[m, u, a]) * precision[copy, a]
                by_mean[m, u, a] = by_log_density * noise * precision[copy, a]
                by_log_std[copy, a] += by_log_density * (noise * noise - 1)
    return by_mean, by_log_std


def value_loss(value: hb.Array, old_value: hb.Array, target: hb.Array, clip: float) -> tuple[float, hb.Array]:
    """The mean Huber loss of `value` or of its clipped change, whichever is worse, and its gradient."""
    error = value - target
    clipped_error = np.minimum(np.maximum(value, old_value - clip), old_value + clip) - target
    is_clipped = np.abs(clipped_error) > np.abs(error)
    worse = np.where(is_clipped, clipped_error, error)
    slope = np.minimum(np.maximum(worse, -HUBER_DELTA), HUBER_DELTA)
    loss = float(np.vdot(slope, worse - slope / 2)) / value.size
    return loss, np.where(is_clipped, 0, slope / value.size)
