"""The accuracy figures of docs/sound.md: python -m benchmarks.sound [dEchorate's data_rooge.mat]"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyroomacoustics as pra
from scipy.io import loadmat
from scipy.signal import butter, fftconvolve, sosfiltfilt

from benchmarks.rooms import ANCHORS_M, OFFICE_M, even_anchors, office_walk, room_site
from scenarios.scenario import Scenario
from scenarios.simulate import simulate
from scenarios.sound import arrivals, impulse_responses
from twin.acoustics.air import sound_speed_m_s
from twin.acoustics.sweeps import sweep_waveform
from twin.audio import Audio
from twin.site import Site
from validation.sweep_errors import sweep_errors


def measured_rt60_s(response: np.ndarray, rate_hz: int = 48_000) -> float:
    """T30 in the octaves of 500 Hz and 1 kHz, by pyroomacoustics' own Schroeder integration."""
    band = sosfiltfilt(butter(4, [355, 1410], "bandpass", fs=rate_hz, output="sos"), response)
    return pra.experimental.measure_rt60(band, rate_hz, 30)


def dechorate_errors_m(path: Path, start_hz: float = 1000, end_hz: float = 13_000) -> np.ndarray:
    """Each measured response, convolved with a sweep and timed by the receiver, against the geometry."""
    data = loadmat(path)
    sweep = {"start_hz": start_hz, "end_hz": end_hz}
    site = Site.model_validate(
        {"anchors": [{"id": "speaker", "position": data["src"][:, 0].tolist(), "sweep": sweep}]}
    )
    played, start_s = sweep_waveform(site.anchors[0].sweep, 48_000, 0.1), 0.1
    heard_s = [
        arrivals(Audio.of(fftconvolve(played, response), 48_000), site)["time_s"].item()
        for response in data["rirs"][:, :, 0].T
    ]
    return (np.array(heard_s) - start_s) * data["c"].item() - np.linalg.norm(
        data["mics"] - data["src"], axis=0
    )


def peer_recording(
    site: Site, seed: int, frames: int = 30, rate_hz: int = 44_100, speed_m_s: float = 0.0
) -> tuple[Audio, pd.DataFrame]:
    """A phone in the office, heard through pyroomacoustics' responses and none of our rendering.

    Its clock is 100 ppm off, the frame's phase is random, and a fifth of the straight paths lose 20 dB.
    """
    rng, sound_m_s = np.random.default_rng(seed), sound_speed_m_s(site.air)
    centre_m, pace = rng.uniform([2, 2], [5.8, 8.3]), 1 + rng.choice([-1e-4, 1e-4])
    zero_s, samples, rows = (
        -rng.uniform(0, site.frame_s),
        np.zeros(round((frames + 2) * site.frame_s * rate_hz)),
        [],
    )
    for frame in range(frames):
        for anchor in site.anchors:
            played_s = (zero_s + (frame + 1) * site.frame_s + anchor.offset_s) * pace
            place_m = [
                centre_m[0] + np.cos(speed_m_s * played_s),
                centre_m[1] + np.sin(speed_m_s * played_s),
                1.2,
            ]
            room = pra.ShoeBox(OFFICE_M, rate_hz, materials=pra.Material(0.25), max_order=6)
            room.set_sound_speed(sound_m_s)
            room.add_source(list(anchor.position)).add_microphone(place_m).image_source_model()
            clear = rng.random() > 0.2
            room.sources[0].damping[:, room.sources[0].orders == 0] *= 1 if clear else 0.1
            room.compute_rir()
            first, part = divmod(played_s * rate_hz, 1)
            heard = fftconvolve(room.rir[0][0][40:], sweep_waveform(anchor.sweep, rate_hz, part / rate_hz))
            samples[int(first) : int(first) + len(heard)] += heard
            rows.append(
                (
                    played_s + np.linalg.norm(np.subtract(place_m, anchor.position)) / sound_m_s,
                    anchor.id,
                    0.0,
                    clear,
                )
            )
    cut = round(site.frame_s * rate_hz)  # so that it starts part of the way through a frame
    samples = 0.1 * samples[cut : frames * cut] + rng.normal(0, 0.002, (frames - 1) * cut)
    sweeps = pd.DataFrame(rows, columns=["time_s", "anchor", "rate_m_s", "los"]).sort_values("time_s")
    sweeps["time_s"] -= cut / rate_hz
    return Audio.of(samples, rate_hz), sweeps[sweeps["time_s"].between(0, len(samples) / rate_hz - 0.05)]


def _simulated_errors(scenario: Scenario, seed: int) -> pd.DataFrame:
    recording = simulate(scenario, seed=seed).recording
    return sweep_errors(arrivals(recording), recording.sweeps, scenario.site)


def _peer_errors(site: Site, seed: int) -> pd.DataFrame:
    audio, sweeps = peer_recording(site, seed, speed_m_s=0.7)
    return sweep_errors(arrivals(audio, site), sweeps, site)


def _summary(case: str, runs: list[pd.DataFrame]) -> dict[str, Any]:
    errors = pd.concat(runs)
    error_m, clear = errors["error_m"].abs(), errors["los"]
    return {
        "case": case,
        "runs with anchors right": sum(run["error_m"].abs().median() < 0.1 for run in runs),
        "heard": error_m.notna().mean(),
        "p50_m": error_m.median(),
        "clear within 5 cm": (error_m[clear] < 0.05).mean(),
        "shadowed within 5 cm": (error_m[~clear] < 0.05).mean(),
    }


def timing(seeds: range) -> pd.DataFrame:
    middles_m = [(3.5, 10.0, 2.6), (0.4, 5.9, 2.2), (4.6, 0.3, 2.7), (7.5, 4.4, 2.4)]
    eight = even_anchors([place_m for pair in zip(ANCHORS_M, middles_m, strict=True) for place_m in pair])
    bands = [{"start_hz": hz, "end_hz": hz + 1500, "duration_s": 0.1} for hz in range(15_000, 21_000, 1700)]
    in_bands = [
        each | {"offset_s": 0, "sweep": band} for each, band in zip(even_anchors(), bands, strict=True)
    ]
    down = {"start_hz": 21_000, "end_hz": 17_500}
    in_pairs = [
        each | {"offset_s": n // 2 * 0.2, "sweep": down if n % 2 else {}}
        for n, each in enumerate(even_anchors())
    ]
    scenarios = {
        "walking": office_walk(),
        "standing": office_walk(walker={"route": [(3.1, 6.2)]}),
        "four people": office_walk(reality={"people": 4}),
        "a fifth shadowed": office_walk(reality={"sound": {"shadows": {"share": 0.2}}}),
        "20 dB more noise": office_walk(walker={"microphone": {"noise_db": 60}}),
        "eight anchors": office_walk(room_site(anchors=eight, rt60_s=0.5)),
        "four bands at once": office_walk(room_site(anchors=in_bands, rt60_s=0.5)),
        "up and down at once": office_walk(room_site(anchors=in_pairs, rt60_s=0.5)),
    }
    rows = [
        _summary(name, [_simulated_errors(scenario, seed) for seed in seeds])
        for name, scenario in scenarios.items()
    ]
    site = room_site(anchors=even_anchors())
    return pd.DataFrame(
        [*rows, _summary("pyroomacoustics, a fifth shadowed", [_peer_errors(site, seed) for seed in seeds])]
    )


def main() -> None:
    receivers_m = np.random.default_rng(0).uniform(1, [7, 9, 2], (10, 3))
    for rt60_s in (0.3, 0.5, 0.8, 1.5):
        responses = impulse_responses(room_site(rt60_s=rt60_s), ANCHORS_M[0], receivers_m).samples
        ratio = np.array([*map(measured_rt60_s, responses)]) / rt60_s
        print(
            f"RT60 {rt60_s} s: measured over asked {ratio.mean():.3f}, from {ratio.min():.3f} to {ratio.max():.3f}"
        )
    for path in sys.argv[1:]:
        error_m = abs(dechorate_errors_m(Path(path)))
        print(f"dEchorate: median {np.median(error_m):.3f} m, worst {error_m.max():.3f} m")
        error_m = abs(
            np.ravel([dechorate_errors_m(Path(path), hz, hz + 3500) for hz in range(3500, 10_000, 1500)])
        )
        print(f"The same in bands of 3.5 kHz: median {np.median(error_m):.3f} m, worst {error_m.max():.3f} m")
    print(timing(range(10)).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
