"""The head that simulated cameras use, trained on rooms that are drawn at random."""

import functools
import hashlib
import logging
from pathlib import Path

import numpy as np
import platformdirs

from twin.io.files import staged_file
from twin.materials import materials
from twin.progress import steps
from twin.seeds import stream
from twin.site import Floor, Obstacle, Wall
from twin.vision.materials import PATCH_PX, Head, patch_features
from twin.vision.pinhole import View
from twin.vision.render import Stage, expose
from twin.vision.textures import texture

log = logging.getLogger(__name__)

_ROOMS = 30
_VIEWS = 2
_PURE = 0.8  # the least share of a patch that one material must fill for it to be an example


def _random_room(rng: np.random.Generator) -> tuple[Floor, np.ndarray]:
    """Any material may be anywhere, so that the head cannot go by a surface's place."""
    names, size_m = iter(rng.permutation(list(materials())).tolist()), rng.uniform([2, 5], [9, 14])
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    walls = [Wall(points=(square[n : n + 2] * size_m).tolist(), material=next(names)) for n in range(4)]
    obstacles = [
        Obstacle(
            polygon=(square[:4] * rng.uniform(0.5, 1.6, 2) + rng.uniform(0, size_m - 1)).tolist(),
            height_m=rng.uniform(0.7, 2),
            material=next(names),
        )
        for _ in range(3)
    ]
    return Floor(
        walls=tuple(walls),
        obstacles=tuple(obstacles),
        floor_material=next(names),
        ceiling_material=next(names),
    ), size_m


def rendered_examples(seed: int, rooms: int) -> tuple[np.ndarray, np.ndarray]:
    """The features and the material of each patch that shows one material."""
    features, labels = [], []
    for room in steps(range(rooms), "Learning materials"):
        rng = stream(seed, "examples", str(room))
        floor, size_m = _random_room(rng)
        stage = Stage(floor, {name: texture(name, rng) for name in materials()})
        for _ in range(_VIEWS):
            x_m, y_m = rng.uniform(0.3, size_m - 0.3)
            ideal = stage.draw(
                View((x_m, y_m, 2.5), rng.uniform(0, 360), rng.uniform(-35, -10), 100, 168, 126)
            )
            colour = expose(
                ideal.colour, rng.uniform(0.7, 1.2), rng.uniform(0.3, 1), rng.uniform(0, 0.03), rng
            )
            described = patch_features(colour[None])[0]
            patches = ideal.material.reshape(len(described), PATCH_PX, -1, PATCH_PX)
            middle = patches[:, PATCH_PX // 2, :, PATCH_PX // 2]
            pure = ((patches == middle[:, None, :, None]).mean(axis=(1, 3)) >= _PURE) & (middle >= 0)
            features.append(described[pure])
            labels.append(middle[pure])
    return np.concatenate(features), np.array(list(materials()))[np.concatenate(labels)]


@functools.cache
def rendered_head() -> Head:
    """Trained on first use, and kept in the user's cache until the code that made it changes."""
    folder = Path(__file__).parent
    source = b"".join(
        (folder / f"{name}.py").read_bytes() for name in ("materials", "render", "textures", "training")
    )
    path = platformdirs.user_cache_path("indoortwin") / f"head-{hashlib.sha256(source).hexdigest()[:16]}.npz"
    if path.exists():
        with np.load(path) as saved:
            return Head(tuple(saved["names"].tolist()), saved["weights"])
    log.info("Learning the look of rendered materials. This happens once.")
    head = Head.fit(*rendered_examples(1000, _ROOMS))
    try:
        with staged_file(path) as scratch:
            np.savez(scratch, names=head.names, weights=head.weights)
    except OSError as error:
        log.info("The head cannot be kept for next time: %s", error)
    return head
