"""`mapse` from audio to fix against plain matched filtering. Run by itself, it gives each stage's cost.

python -m benchmarks.speed_second_paper
"""

import copy
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.filtering import beside_filtering
from benchmarks.rooms import ANCHORS_M, office_walk, room_site
from benchmarks.timing import Case, best_time_s
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import SweepFilter
from estimators.acoustic.receiver import Receiver
from estimators.vision.informed import Mapse
from scenarios.scenario import load_scenario
from scenarios.simulate import simulate
from twin.recording import Recording
from twin.vision.perception import Perception
from twin.vision.training import rendered_head
from twin.world.cameras import Rig
from twin.world.world import World

PLACES_M = [*ANCHORS_M, (4.0, 9.8, 2.5), (0.5, 5.4, 2.4), (3.6, 0.5, 2.5), (7.4, 4.8, 2.4)]
OFFSETS_S = [0.0, 0.125, 0.252, 0.374, 0.058, 0.192, 0.311, 0.44]
BUDGET_MS = 20  # the paper's, for a frame


def walk(anchors: int) -> Recording:
    listed = [{"id": f"a{n}", "position": PLACES_M[n], "offset_s": OFFSETS_S[n]} for n in range(anchors)]
    return simulate(office_walk(room_site(anchors=listed, rt60_s=0.5), reality={"ble": {}})).recording


def blocks(recording: Recording) -> np.ndarray:
    """[frame, sample]"""
    audio = recording.observations.audio
    size = round(recording.site.frame_s * audio.rate_hz)
    return audio.read(0, audio.length // size * size)[:, 0].reshape(-1, size)


def live_times_s(recording: Recording, estimator: Mapse | None) -> np.ndarray:
    """Each frame's samples are handed over as they would come from a microphone."""
    receiver, times_s = Receiver(recording.site, recording.observations.audio.rate_hz, keep_audio=False), []
    if estimator:
        estimator.reset()
        estimator.frames(recording.observations, live=True)  # for its BLE slots
    for block in blocks(recording):
        started_s = time.thread_time()
        for frame in receiver.push(block):
            if estimator:
                estimator.update(frame)
        times_s.append(time.thread_time() - started_s)
    return np.array(times_s)


def cases() -> Iterator[Case]:
    recording = walk(8)
    site, samples, estimator = recording.site, blocks(recording), Mapse(recording.site, paths=5)
    yield from beside_filtering("mapse", lambda: live_times_s(recording, estimator).mean(), site, samples)


def _followed(recording: Recording) -> list[tuple[Frame, SweepFilter]]:
    """Each frame that was tracked, and the filter just before it."""
    estimator, steps = Mapse(recording.site), []
    estimator.reset()
    for frame in estimator.frames(recording.observations, live=False):
        if estimator.filter.follows(frame):
            steps.append((frame, copy.deepcopy(estimator.filter)))
        estimator.update(frame)
    return steps


def _stage_times_s(estimator: Mapse, steps: list[tuple[Frame, SweepFilter]]) -> np.ndarray:
    """The priors, the posterior and the filter. Two anchors give no fix, so each step starts from that of eight."""
    estimator.reset()
    count, own, times_s = len(estimator.site.anchors), estimator.filter, []
    for whole, before in steps:
        frame = Frame(*(each[:count] if isinstance(each, np.ndarray) else each for each in whole))
        own.state, own.covariance, own.time_s = before.state.copy(), before.covariance.copy(), before.time_s
        started_s, prediction, predicted_s = time.thread_time(), own.predict(frame), time.thread_time()
        (arrival_s, std_s), measured_s = estimator.measure(frame, prediction), time.thread_time()
        own.update(frame, arrival_s[:, None], std_s[:, None], np.ones((count, 1)))
        updated_s = time.thread_time()
        estimator.send_prediction(frame)
        filter_s = predicted_s - started_s + updated_s - measured_s
        times_s.append((time.thread_time() - updated_s, measured_s - predicted_s, filter_s))
    return np.median(times_s, axis=0)


def stage_table() -> pd.DataFrame:
    """Median milliseconds of CPU for a frame, in the quickest of five passes."""
    walks = {anchors: walk(anchors) for anchors in range(2, 9)}
    steps, rows = _followed(walks[8]), []
    for anchors, recording in 5 * list(walks.items()):
        receiver_s = np.median(live_times_s(recording, None))
        for paths in range(1, 6):
            rows.append(
                (anchors, paths, receiver_s, *_stage_times_s(Mapse(recording.site, paths=paths), steps))
            )
    table = pd.DataFrame(rows, columns=["anchors", "paths", "receiver", "priors", "posterior", "filter"])
    stages_ms = 1000 * table.groupby(["anchors", "paths"]).min()
    return stages_ms.assign(total=stages_ms.sum(axis=1)).reset_index()


def refresh_times_s() -> tuple[float, float]:
    """From one anchor's four images to its scene model: with the backbone, and with the last materials kept."""
    scenario = load_scenario("paper-office-walk")
    world = World(scenario.site, scenario.reality, scenario.walkers, 0)
    rig, anchor = Rig(world, scenario.reality.cameras, world.walkers[0]), scenario.site.anchors[0]
    world.run(1.0)
    views, rng = rig.tour(anchor), np.random.default_rng(0)
    images, warm = (
        [rig.photograph(anchor, view, 0, rng) for view in views],
        Perception(views, rendered_head()),
    )
    return (
        best_time_s(lambda: Perception(views, rendered_head()).scene(images)),
        best_time_s(lambda: warm.scene(images)),
    )


if __name__ == "__main__":
    print(stage_table().to_string(index=False, float_format="{:.3f}".format))
    eight = walk(8)
    median_ms, p95_ms, most_ms = 1000 * np.percentile(live_times_s(eight, Mapse(eight.site)), [50, 95, 100])
    print(
        f"Latency, ms: median {median_ms:.2f}, P95 {p95_ms:.2f}, most {most_ms:.1f}; the paper's is {BUDGET_MS}"
    )
    print(
        "A scene refresh, s for each anchor: {:.3f} with materials, {:.3f} without".format(*refresh_times_s())
    )
