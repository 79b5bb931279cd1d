"""Sound against pyroomacoustics and scipy, each side doing the same work."""

from collections.abc import Iterator

import numpy as np
import pyroomacoustics as pra
from scipy.fft import next_fast_len
from scipy.signal import fftconvolve, hilbert

from benchmarks.rooms import COMB_M, OFFICE_M, office_walk, room_site
from benchmarks.timing import Case, best_time_s
from estimators.acoustic.arrivals import arrival_table, receive
from scenarios.simulate import simulate
from scenarios.sound import impulse_responses
from twin.acoustics.sweeps import sweep_waveform
from twin.tracks import truth_at

RATE_HZ = 48_000
SOURCE_M, RECEIVER_M = [7.1, 9.5, 2.5], [3.0, 4.0, 1.2]
ABSORPTION, FULL_ORDER = pra.inverse_sabine(0.5, OFFICE_M)
PEER = "pyroomacoustics"
_SAMPLED_SWEEPS = 40  # the peer's time for the walk is scaled up from these


def _peer_office(order: int, source_m: list[float], receiver_m: list[float]) -> np.ndarray:
    room = pra.ShoeBox(
        OFFICE_M, RATE_HZ, materials=pra.Material(ABSORPTION), max_order=order, air_absorption=True
    )
    room.add_source(source_m).add_microphone(receiver_m).compute_rir()
    return room.rir[0][0]


def _office() -> Iterator[Case]:
    peer_s = best_time_s(lambda: _peer_office(FULL_ORDER, SOURCE_M, RECEIVER_M), 3)
    site = room_site(rt60_s=0.5)
    mirrors = {"order": FULL_ORDER, "absorption": ABSORPTION, "diffuse": False}
    for name, options in (("all images to order 61", mirrors), ("order 4 and a diffuse tail", {})):
        ours_s = best_time_s(
            lambda options=options: impulse_responses(site, SOURCE_M, RECEIVER_M, **options), 20
        )
        yield Case(f"Office response with air, {name}", ours_s, PEER, peer_s, 10)


def _non_convex() -> Case:
    receivers_m = np.random.default_rng(0).uniform([0.5, 0.5, 1], [13.5, 3.5, 2], (50, 3))
    site, source_m = room_site(COMB_M), [5.2, 2.1, 2.5]

    def peer() -> None:
        material = pra.Material(0.2)
        room = pra.Room.from_corners(np.transpose(COMB_M), fs=RATE_HZ, max_order=4, materials=material)
        room.extrude(3.0, materials=material)
        room.add_source(source_m).add_microphone_array(receivers_m.T).compute_rir()

    options = {
        "order": 4,
        "absorption": 0.2,
        "diffuse": False,
        "diffraction": False,
        "transmission": False,
        "air_absorption": False,
    }
    ours_s = best_time_s(lambda: impulse_responses(site, source_m, receivers_m, **options), 20)
    return Case("50 responses in a room of 16 walls, order 4", ours_s, PEER, best_time_s(peer, 3), 10)


def _walk() -> Iterator[Case]:
    scenario = office_walk()
    recording, site = simulate(scenario).recording, scenario.site
    sweeps, sweep = recording.sweeps, sweep_waveform(site.anchors[0].sweep, RATE_HZ)
    anchors = {anchor.id: list(anchor.position) for anchor in site.anchors}
    some = list(zip(sweeps["anchor"], truth_at(recording.truth, sweeps["time_s"]), strict=True))[
        :_SAMPLED_SWEEPS
    ]

    def peer(order: int) -> None:
        for name, place_m in some:
            fftconvolve(_peer_office(order, anchors[name], [*place_m, 1.2]), sweep)

    # Images to order 17 fill about the first 0.15 s, in which the sweeps' band decays by 40 dB.
    for name, order, sound in (
        ("order 4 and a tail against order 17", 17, {}),
        ("both at order 8", 8, {"order": 8, "diffuse": False}),
    ):
        walk = office_walk(reality={"sound": sound})
        peer_s = best_time_s(lambda order=order: peer(order), 2) * len(sweeps) / len(some)
        yield Case(
            f"A minute's walk with 4 anchors, {name}",
            best_time_s(lambda walk=walk: simulate(walk)),
            PEER,
            peer_s,
            10,
        )

    audio = recording.observations.audio
    samples, size = audio.read(0, audio.length)[:, 0], next_fast_len(audio.length)
    peer_s = best_time_s(
        lambda: [abs(hilbert(fftconvolve(samples, sweep[::-1], "same"), size)) for _ in anchors], 2
    )
    ours_s = best_time_s(lambda: arrival_table(receive(audio, site), site))
    yield Case("Receiver, a minute with 4 anchors", ours_s, "fftconvolve and hilbert", peer_s, 3)


def cases() -> Iterator[Case]:
    yield from _office()
    yield _non_convex()
    yield from _walk()
