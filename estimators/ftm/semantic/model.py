"""A trained model, and its file: safetensors, which holds numbers and text and can run nothing."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import safetensors.numpy
import torch
from pydantic import Field

from estimators.ftm.semantic.encoder import RangeTransformer
from estimators.ftm.semantic.links import RANK, Evidence
from estimators.ftm.semantic.solver import Calibration
from twin.errors import InputError, listing
from twin.io.documents import Model, parse_yaml, validate
from twin.io.files import PathLike, existing_file, staged_file
from twin.site import AccessPoint, Name

MAX_APS, MAX_STATES = 256, 64
_MAX_BYTES = 20_000_000
_KEY = "indoortwin.semantic"
_SAME_M = 0.01


class Header(Model):
    format: Literal[1]
    access_points: Annotated[tuple[AccessPoint, ...], Field(min_length=1, max_length=MAX_APS)]
    states: Annotated[tuple[Name, ...], Field(min_length=1, max_length=MAX_STATES)]
    offset_m: float


@dataclass(frozen=True)
class SemanticModel:
    access_points: tuple[AccessPoint, ...]  # in the order of the columns
    states: tuple[str, ...]
    network: RangeTransformer
    calibration: Calibration

    def save(self, path: PathLike) -> None:
        offset_m, factors, evidence = self.calibration
        header = Header(format=1, access_points=self.access_points, states=self.states, offset_m=offset_m)
        arrays = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        arrays |= {"factors": factors, "evidence": np.array(evidence)}
        with staged_file(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, {_KEY: header.model_dump_json()}))

    @classmethod
    def load(cls, path: PathLike, access_points: tuple[AccessPoint, ...]) -> SemanticModel:
        """Refuses a model that was trained for other APs than these."""
        header, arrays = _read(path)
        _check_same(header.access_points, access_points, path)
        aps, states = len(header.access_points), len(header.states)
        with torch.random.fork_rng(devices=[]):
            network = RangeTransformer(aps, states)
        shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
        for name, shape in (
            shapes | {"factors": (aps + states, RANK + 1), "evidence": (4, aps, states)}
        ).items():
            if name not in arrays or arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
                raise InputError(f"{path}: the model is damaged: '{name}' is not {shape} finite numbers")
        if (arrays["evidence"][:3] < 0).any():
            raise InputError(f"{path}: the model is damaged: 'evidence' holds negative counts")
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in shapes})
        calibration = Calibration(header.offset_m, arrays["factors"], Evidence(*arrays["evidence"]))
        return cls(access_points, header.states, network.eval(), calibration)


def _read(path: PathLike) -> tuple[Header, dict[str, np.ndarray]]:
    foreign = f"{path}: not a model that 'indoortwin train' wrote"
    try:
        with safetensors.safe_open(existing_file(path, _MAX_BYTES), "numpy") as file:
            text, names = (file.metadata() or {}).get(_KEY), file.keys()
            arrays = {name: file.get_tensor(name).astype(float) for name in names}
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{foreign} ({error})") from error
    if text is None:
        raise InputError(foreign)
    return validate(Header, parse_yaml(text, path), path), arrays


def _check_same(trained: tuple[AccessPoint, ...], present: tuple[AccessPoint, ...], path: PathLike) -> None:
    was, now = ([ap.id.lower() for ap in each] for each in (trained, present))
    if was != now:
        raise InputError(f"{path}: trained for other APs than the site's: {listing(sorted({*was} ^ {*now}))}")
    for old, new in zip(trained, present, strict=True):
        change_m = np.subtract([*old.position, old.offset_m or 0], [*new.position, new.offset_m or 0])
        if np.abs(change_m).max() > _SAME_M:
            raise InputError(f"{path}: AP '{new.id}' had another position or offset in training: train again")
