"""A frame from audio to fix, against filtering that frame with `fftconvolve` for every anchor.

python -m benchmarks.speed_sound_tracker prints each stage's cost, and the latency, by anchors and paths.
"""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.filtering import beside_filtering
from benchmarks.rooms import ANCHORS_M, even_anchors, office_walk, room_site
from benchmarks.timing import Case
from estimators.acoustic.receiver import Receiver
from estimators.tracker.sound.estimator import SoundTracker
from estimators.tracker.sound.images import MOST_PATHS
from scenarios.simulate import simulate
from twin.site import Site

RATE_HZ = 48_000
_MIDDLES_M = [(3.5, 10.0, 2.6), (0.4, 5.9, 2.2), (4.6, 0.3, 2.7), (7.5, 4.4, 2.4)]


def walk(anchors: int) -> tuple[Site, np.ndarray]:
    """A minute in the office, as [frame, sample]."""
    site = room_site(anchors=even_anchors([*ANCHORS_M, *_MIDDLES_M][:anchors]), rt60_s=0.5)
    audio, size = simulate(office_walk(site)).recording.observations.audio, round(site.frame_s * RATE_HZ)
    return site, audio.read(0, audio.length // size * size)[:, 0].reshape(-1, size)


def stages_s(site: Site, frames: np.ndarray, paths: int) -> np.ndarray:
    """[frame, (receiver, association and filter, fix)], from a cold start."""
    receiver, tracker = Receiver(site, RATE_HZ, keep_audio=False), SoundTracker(site, most_paths=paths)
    spent_s = np.zeros((len(frames), 3))
    for samples, row in zip(frames, spent_s, strict=True):
        began_s = time.thread_time()
        heard = receiver.push(samples)
        row[0] = time.thread_time() - began_s
        for frame in heard:
            began_s = time.thread_time()
            tracker.take(frame)
            taken_s = time.thread_time()
            tracker.at(frame.time_s)
            row[1:] += taken_s - began_s, time.thread_time() - taken_s
    return spent_s


def _quickest_s(site: Site, frames: np.ndarray, paths: int) -> np.ndarray:
    return min((stages_s(site, frames, paths) for _ in range(4)), key=np.sum)


def cases() -> Iterator[Case]:
    site, frames = walk(8)
    yield from beside_filtering("tracker", lambda: stages_s(site, frames, 5).sum(axis=1).mean(), site, frames)


def main() -> None:
    rows = []
    for anchors in range(2, 9):
        site, frames = walk(anchors)
        for paths in (1, 2, 3, 4, 5, MOST_PATHS):
            spent_ms = 1e3 * _quickest_s(site, frames, paths)
            total_ms = spent_ms.sum(axis=1)
            rows.append(
                [
                    anchors,
                    paths,
                    *spent_ms.mean(axis=0),
                    total_ms.mean(),
                    *np.quantile(total_ms, [0.5, 0.95, 1]),
                ]
            )
    columns = ["anchors", "paths", "receiver", "filter", "fix", "mean", "p50", "p95", "max"]
    print("Milliseconds a frame\n" + pd.DataFrame(rows, columns=columns).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
