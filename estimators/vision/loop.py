"""The closed loop: the phone's prediction goes to each anchor, and priors come back over BLE."""

import bisect
import math
from collections import deque
from collections.abc import Callable

import numpy as np
import pandas as pd

from estimators.vision.priors import AnchorModel
from twin.errors import InputError, listing
from twin.prior_messages import PriorMessage, decode_prior, encode_prior
from twin.site import Anchor, Site
from twin.vision.plan_scene import floor_model, seen_from
from twin.vision.scene_model import SceneModel, scenes_of

STALE_S = 3.0  # an older prior is dropped


def check_anchors(table: pd.DataFrame, site: Site, name: str) -> None:
    if not table["anchor"].isin(site.anchor_ids).any():
        raise InputError(
            f"the {name} are of anchors {listing(table['anchor'].unique())}, "
            f"but site '{site.name}' has {listing(site.anchor_ids)}"
        )


class Link:
    """One anchor, and the radio between it and the phone."""

    def __init__(
        self,
        index: int,
        scenes: list[tuple[float, SceneModel]],
        model_of: Callable[[SceneModel | None], AnchorModel],
        broadcasts: pd.DataFrame | None,
    ) -> None:
        self._index, self._scenes, self._model_of = index, deque(scenes), model_of
        self._model: AnchorModel | None = None
        self._slots = (
            None if broadcasts is None else (broadcasts["time_s"].tolist(), broadcasts["delay_s"].tolist())
        )
        self._in_flight: list[tuple[float, bytes]] = []
        self._latest: PriorMessage | None = None

    def _arrival_s(self, sent_s: float, until_s: float) -> float:
        """An anchor repeats its answer in each slot until the next prediction comes."""
        if self._slots is None:
            return sent_s
        slot_s, delay_s = self._slots
        slots = range(bisect.bisect_left(slot_s, sent_s), bisect.bisect_left(slot_s, until_s))
        return min((slot_s[n] + delay_s[n] for n in slots if not math.isnan(delay_s[n])), default=math.inf)

    def model_at(self, now_s: float) -> AnchorModel:
        """From the newest scene that is ready. Time only goes forwards."""
        scene = None
        while self._scenes and self._scenes[0][0] <= now_s:
            scene = self._scenes.popleft()[1]
        if scene is not None or self._model is None:
            self._model = self._model_of(scene)
        return self._model

    def send(self, sent_s: float, for_s: float, phone: np.ndarray) -> None:
        """Tell the anchor where the phone expects to be at `for_s`, when its next prediction is due."""
        arrival_s = self._arrival_s(sent_s, for_s)
        if arrival_s < for_s + STALE_S:
            message = self.model_at(sent_s).message(self._index, for_s, phone)
            self._in_flight.append((arrival_s, encode_prior(message)))

    def receive(self, now_s: float) -> PriorMessage | None:
        """The newest prior that has arrived, unless it is stale."""
        arrived = [n for n, (arrival_s, _) in enumerate(self._in_flight) if arrival_s <= now_s]
        if arrived:
            self._latest = decode_prior(self._in_flight[arrived[-1]][1], now_s)
            del self._in_flight[: arrived[-1] + 1]
        return self._latest if self._latest and now_s - self._latest.time_s < STALE_S else None

    def forget(self) -> None:
        """The track was lost, so priors for it would mislead."""
        self._in_flight, self._latest = [], None


def open_links(
    site: Site,
    scenes: pd.DataFrame | None,
    broadcasts: pd.DataFrame | None,
    model_of: Callable[[Anchor, SceneModel], AnchorModel],
) -> list[Link]:
    """An anchor goes by the floor plan until its camera gives a scene. Without broadcasts nothing is late or lost."""
    for table, name in ((scenes, "scenes"), (broadcasts, "broadcasts")):
        if table is not None:
            check_anchors(table, site, name)
    seen = [] if scenes is None else scenes_of(scenes)

    def link(index: int, anchor: Anchor) -> Link:
        return Link(
            index,
            [(time_s, scene) for time_s, name, scene in seen if name == anchor.id],
            lambda scene: model_of(
                anchor, scene or seen_from(floor_model(site.floor), np.array(anchor.position))
            ),
            None
            if broadcasts is None
            else broadcasts[broadcasts["anchor"] == anchor.id].sort_values("time_s"),
        )

    return [link(index, anchor) for index, anchor in enumerate(site.anchors)]
