"""Materials from colour: a pretrained backbone describes each patch, and a small head names it."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from twin.errors import InputError, require

BACKBONE = "facebook/dinov2-small"
PATCH_PX = 14
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # the backbone's own
_RIDGE = 1e-3


@functools.cache
def load_backbone(name: str = BACKBONE) -> Any:
    """A DINOv2 model, by its name on the Hugging Face hub or from a folder."""
    require("torch", "learn")
    transformers = require("transformers", "learn")
    transformers.logging.disable_progress_bar()
    try:
        return transformers.Dinov2Model.from_pretrained(name, use_safetensors=True).eval()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the backbone '{name}': {str(error).splitlines()[0]}") from error


def patch_features(colour: np.ndarray, backbone: str = BACKBONE) -> np.ndarray:
    """[image, row, column, 3] gives [image, patch row, patch column, feature]. Part patches are left out."""
    model, torch = load_backbone(backbone), require("torch", "learn")
    count, rows, columns = len(colour), colour.shape[1] // PATCH_PX, colour.shape[2] // PATCH_PX
    colour = colour[:, : rows * PATCH_PX, : columns * PATCH_PX].astype(np.float32)
    with torch.inference_mode():
        tokens = model(torch.from_numpy((colour - _MEAN) / _SPREAD).permute(0, 3, 1, 2)).last_hidden_state
    learned = tokens[:, 1:].numpy().reshape(count, rows, columns, -1)
    # The backbone was trained to ignore colour, which does tell materials apart.
    mean = colour.reshape(count, rows, PATCH_PX, columns, PATCH_PX, 3).mean(axis=(2, 4))
    hue = 3 * mean / (mean.sum(axis=-1, keepdims=True) + 0.05) - 1
    learned /= np.linalg.norm(learned, axis=-1, keepdims=True)
    return np.concatenate([learned, mean - 0.5, hue, np.ones_like(mean[..., :1])], axis=-1)


class Head(NamedTuple):
    """A linear classifier of patches."""

    names: tuple[str, ...]
    weights: np.ndarray  # [feature, name]

    @classmethod
    def fit(cls, features: np.ndarray, labels: Sequence[str] | np.ndarray) -> Head:
        """Ridge regression in which each name counts alike, however few its examples."""
        names, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
        weighted = features.T / (counts[index] * len(names))
        gram = weighted @ features + _RIDGE * np.eye(features.shape[1])
        return cls(tuple(names.tolist()), np.linalg.solve(gram, weighted @ np.eye(len(names))[index]))

    def scores(self, features: np.ndarray) -> np.ndarray:
        """[..., name]: near 1 for the right name, and near 0 for the others."""
        return features @ self.weights
