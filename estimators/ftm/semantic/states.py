"""The chain of states: transitions and forward-backward (equations 21 to 23, 39 and 40)."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from twin.jit import kernel

_SMOOTHING = 1.0


def transitions(posterior: np.ndarray, embedding: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """[from, to]: soft counts, smoothed by how alike the states' mean embeddings are."""
    counts = (posterior[:-1] * follows[1:, None]).T @ posterior[1:]
    apart = pdist(posterior.T @ embedding / (posterior.sum(axis=0)[:, None] + 1e-9))
    scale = np.median(apart) + 1e-9 if len(apart) else 1.0
    counts += _SMOOTHING * np.exp(-0.5 * (squareform(apart) / scale) ** 2) + 1e-9
    return counts / counts.sum(axis=1, keepdims=True)


@kernel
def forward_backward(log_emission: np.ndarray, transition: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """The posterior [epoch, state]. The chain starts afresh at an epoch that follows no other."""
    epochs, states = log_emission.shape
    emission, posterior = np.empty((epochs, states)), np.empty((epochs, states))
    for t in range(epochs):
        emission[t] = np.exp(log_emission[t] - log_emission[t].max())
        for k in range(states):
            prior = 0.0 if follows[t] else 1.0
            for j in range(states if follows[t] else 0):
                prior += posterior[t - 1, j] * transition[j, k]
            posterior[t, k] = prior * emission[t, k]
        posterior[t] /= posterior[t].sum()
    later = np.ones(states)
    for t in range(epochs - 2, -1, -1):
        ahead = emission[t + 1] * later
        for k in range(states):
            later[k] = 0.0 if follows[t + 1] else 1.0
            for j in range(states if follows[t + 1] else 0):
                later[k] += transition[k, j] * ahead[j]
        later /= later.sum()
        posterior[t] *= later
        posterior[t] /= posterior[t].sum()
    return posterior
