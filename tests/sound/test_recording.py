import tracemalloc

import numpy as np
import pytest
from scipy.signal import fftconvolve
from scipy.signal.windows import tukey

from benchmarks.rooms import even_anchors, office_walk, room_site
from hardware.capture import read_capture
from scenarios.simulate import simulate
from scenarios.sound import arrivals, impulse_responses
from twin.acoustics.air import sound_speed_m_s
from twin.acoustics.sweeps import analytic_sweep, sweep_waveform
from twin.errors import InputError
from twin.site import Air, Site, Sweep

SPEED_M_S = sound_speed_m_s(Air())
IDEAL = {"cutoff_hz": None, "noise_db": -100, "clip_db": 70, "clock_ppm": 0}
FREE_FIELD = {"order": 0, "diffuse": False, "air_absorption": False, "jitter_s": 0}


def record(site=None, walker=None, duration_s=3, **reality):
    return simulate(office_walk(site, walker, duration_s=duration_s, reality=reality)).recording


def samples_of(recording):
    audio = recording.observations.audio
    return audio.read(0, audio.length)[:, 0]


def walk_away(sweep, speed_m_s, **microphone):
    site = room_site(
        [(0, 0), (30, 0), (30, 4), (0, 4)], [{"id": "a", "position": [1, 2, 1.2], "sweep": sweep}]
    )
    walker = {
        "route": [(3, 2), (29, 2)],
        "speed_m_s": speed_m_s,
        "pace_spread": 0,
        "microphone": IDEAL | microphone,
    }
    return record(site, walker, 12, sound=FREE_FIELD)


def test_the_sweep_is_the_documented_formula():
    time_s, log_ratio = np.arange(2401) / 48_000, np.log(21_000 / 17_500)
    formula = tukey(2401, 0.3) * np.sin(
        2 * np.pi * 17_500 * 0.05 / log_ratio * np.expm1(time_s * log_ratio / 0.05)
    )
    assert sweep_waveform(Sweep(), 48_000) == pytest.approx(formula, abs=1e-9)


@pytest.mark.parametrize(
    ("sweep", "rate_hz"),
    [
        ({}, 48_000),
        ({"start_hz": 21_000, "end_hz": 17_500}, 44_100),
        ({"start_hz": 2000, "end_hz": 13_000}, 48_000),
    ],
)
def test_samples_are_the_closed_form_for_a_moving_phone_with_a_fast_clock(sweep, rate_hz):
    recording = walk_away(sweep, 2.0, rate_hz=rate_hz, clock_ppm=100)
    samples, heard = samples_of(recording), recording.sweeps.iloc[0]
    time_s = np.arange(len(samples)) / rate_hz / 1.0001
    range_m, arrived_s = 2 + 2 * time_s, heard["time_s"] / 1.0001
    sent_s = time_s - range_m / SPEED_M_S - (arrived_s - (2 + 2 * arrived_s) / SPEED_M_S)
    expected = analytic_sweep(Sweep(**sweep), sent_s % 0.5).real * (sent_s > 0) / range_m
    assert np.linalg.norm(samples - expected) < 0.015 * np.linalg.norm(expected)


@pytest.mark.parametrize(("start_hz", "end_hz"), [(17_500, 21_000), (21_000, 17_500)])
def test_doppler_shifts_the_reading_by_the_formula(start_hz, end_hz):
    recording = walk_away({"start_hz": start_hz, "end_hz": end_hz}, 1.0)
    late_m = (arrivals(recording)["time_s"] - recording.sweeps["time_s"]).dropna() * SPEED_M_S
    assert len(late_m) >= 23
    assert late_m.to_numpy() == pytest.approx(0.05 / np.log(end_hz / start_hz) + 0.025, abs=0.003)


def test_a_still_phone_hears_the_sweep_through_the_impulse_response():
    site, sound = room_site(anchors=even_anchors()[:1]), {"diffuse": False, "order": 3}
    recording = record(site, {"route": [(3, 4)], "microphone": IDEAL}, 1, sound=sound | {"jitter_s": 0})
    first = recording.sweeps.iloc[0]
    played = sweep_waveform(Sweep(), 48_000, first["time_s"] - first["true_range_m"] / SPEED_M_S)
    expected = fftconvolve(played, impulse_responses(site, "a0", [3, 4, 1.2], **sound).samples[0])
    assert np.linalg.norm(samples_of(recording)[: len(expected)] - expected) < 0.03 * np.linalg.norm(expected)


def test_noise_clipping_and_dropouts():
    quiet = samples_of(record(sound={"level_db": 0}))
    assert 20 * np.log10(quiet.std() * 2**0.5) == pytest.approx(40 - 100, abs=0.1)
    loud = samples_of(record(sound={"level_db": 120}))
    assert np.mean(loud == -1) > 0.01
    gaps = samples_of(
        record(
            walker={"microphone": {"dropouts_per_minute": 3000, "dropout_s": 0.002, "noise_db": 80}},
            duration_s=20,
        )
    )
    assert np.mean(gaps == 0) == pytest.approx(0.095, abs=0.015)


def test_a_speaker_is_loud_only_where_it_points():
    site = room_site(anchors=[{"id": "a", "position": [4, 1, 1.2], "aim": [7, 1, 1.2], "beam_deg": 120}])

    def amplitude(place_m, **sound):
        recording = record(site, {"route": [place_m], "microphone": IDEAL}, sound=FREE_FIELD | sound)
        return arrivals(recording)["amplitude"].iloc[-1]

    assert amplitude((6, 1)) == pytest.approx(0.5, rel=0.01)
    assert amplitude((5, 1 + 3**0.5)) == pytest.approx(0.5 * 0.5 ** (19.25 / 20) ** 2, rel=0.02)
    assert amplitude((4, 3), pan_tilt={"error_deg": 0}) == pytest.approx(0.5, rel=0.01)


def test_a_capture_holds_ranges_and_audio_on_one_clock(tmp_path):
    site = Site.model_validate(
        room_site(anchors=even_anchors()).model_dump()
        | {"access_points": [{"id": "ap", "position": [1, 1, 2]}]}
    )
    scenario = office_walk(site, {"microphone": {"clock_ppm": 1000}}, duration_s=4)
    made, read = simulate(scenario, tmp_path).recording, read_capture(tmp_path)
    assert np.array_equal(samples_of(made), samples_of(read))
    assert np.array_equal(samples_of(made), samples_of(simulate(scenario).recording))
    assert len(read.observations.ranges) > 2
    assert read.truth["time_s"].iloc[-1] == pytest.approx(read.observations.audio.duration_s) == 4.004


def test_memory_does_not_grow_with_the_duration():
    def peak_bytes(duration_s):
        tracemalloc.start()
        arrivals(record(duration_s=duration_s))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    record()
    assert peak_bytes(200) < 1.2 * peak_bytes(40)


def test_a_microphone_too_slow_for_the_sweep_is_refused():
    with pytest.raises(InputError, match="holds nothing above 8,000 Hz"):
        record(walker={"microphone": {"rate_hz": 16_000}})
