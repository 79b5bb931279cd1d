import functools
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, firwin, resample_poly, sosfilt

from benchmarks.rooms import ANCHORS_M, even_anchors, office_walk, room_site
from benchmarks.sound import dechorate_errors_m, peer_recording
from estimators.acoustic.arrivals import receive
from estimators.acoustic.detector import response
from estimators.acoustic.receiver import Receiver
from scenarios.locate import locate
from scenarios.run import run
from scenarios.simulate import simulate
from scenarios.sound import arrivals
from twin.acoustics.sweeps import analytic_sweep
from twin.audio import Audio
from twin.errors import InputError
from twin.site import Site, Sweep
from validation.metrics import metrics
from validation.sweep_errors import sweep_errors

LONE = Site.model_validate({"anchors": [{"id": "a", "position": [0, 0, 2]}]})
DOWN = {"start_hz": 21_000, "end_hz": 17_500}


@functools.cache
def walk(duration_s=10):
    recording = simulate(office_walk(duration_s=duration_s)).recording
    audio = recording.observations.audio
    return recording, audio.read(0, audio.length)[:, 0]


def played(paths, rate_hz=48_000, duration_s=0.4, noise=0.0):
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    samples = sum(level * analytic_sweep(Sweep(), time_s - start_s).real for start_s, level in paths)
    return Audio.of(samples + np.random.default_rng(0).normal(0, noise, len(time_s)), rate_hz)


def share_timed(audio, sweeps, site, within_m=0.05):
    return (sweep_errors(arrivals(audio, site), sweeps, site)["error_m"].abs() < within_m).mean()


@given(st.floats(0, 0.34), st.sampled_from([44_100, 48_000, 96_000]), st.floats(-4, 0))
def test_a_lone_sweep_is_timed_to_a_fraction_of_a_sample(start_s, rate_hz, exponent):
    (row,) = arrivals(played([(start_s, 10**exponent)], rate_hz), LONE).itertuples()
    assert row.time_s == pytest.approx(start_s, abs=0.05 / 48_000)
    assert row.amplitude == pytest.approx(10**exponent, rel=0.01)


def test_sidelobes_are_30_db_down():
    time_s, envelope = response(played([(0.1, 1)]), Sweep(), 0.05, 0.1)
    assert envelope[abs(time_s - 0.1) > 2 / 3500].max() < 10 ** (-30 / 20) * envelope.max()


def test_the_first_path_wins_over_a_strong_echo_but_not_as_crosstalk():
    paths = [(0.1, 10 ** (-16.5 / 20)), (0.11, 0.25), (0.125, 0.5), (0.154, 1)]
    table = arrivals(played(paths, noise=0.01), LONE, candidates=True)
    assert table["time_s"].to_numpy() == pytest.approx([start_s for start_s, _ in paths], abs=5e-6)
    assert table["first"].tolist() == [False, True, False, False]


def test_the_reported_spread_and_snr_match_the_noise():
    start_s = 0.1 + 0.5 * np.arange(80)
    one = analytic_sweep(Sweep(), np.arange(24_000) / 48_000 - 0.1).real
    table = arrivals(
        Audio.of(np.tile(one, 80) + np.random.default_rng(1).normal(0, 1.5, 80 * 24_000), 48_000), LONE
    )
    assert 0.6 < ((table["time_s"] - start_s) / table["std_s"]).std() < 1.3
    assert 0 < 10 * np.log10(one @ one / (2 * 1.5**2)) - table["snr_db"].mean() < 2  # the window's cost


def test_measured_responses_are_timed_within_5_cm(data):
    assert abs(dechorate_errors_m(data / "dechorate" / "data_rooge.mat")).max() < 0.05


def test_a_real_speakers_ringing_costs_a_narrow_sweep_little(data):
    error_m = dechorate_errors_m(data / "dechorate" / "data_rooge.mat", 6000, 9500)
    assert abs(error_m).max() < 0.06  # the peaks are up to 0.21 m late


@pytest.mark.parametrize("behind_m", np.arange(0.04, 0.2, 0.013))
def test_an_echo_that_merges_with_the_first_path_does_not_delay_it(behind_m):
    table = arrivals(played([(0.1, 0.5), (0.1 + behind_m / 344, 0.4)], noise=0.01), LONE)
    assert abs(table["time_s"].item() - 0.1) * 344 < 0.04


@pytest.mark.parametrize(("echo_s", "first_s"), [(0.102, 0.1), (0.11, 0.11)])
def test_a_faint_peak_is_a_shadowed_path_only_if_an_echo_soon_follows(echo_s, first_s):
    table = arrivals(played([(0.1, 0.1), (echo_s, 1)], noise=0.01), LONE)
    assert table["time_s"].item() == pytest.approx(first_s, abs=1e-5)


@pytest.mark.parametrize("cutoff_hz", [19_500, 20_000, 20_500])
def test_a_band_that_a_filter_has_narrowed_is_not_timed_early(cutoff_hz):
    samples = np.convolve(played([(0.1, 1)]).read(0, 19_200)[:, 0], firwin(255, cutoff_hz, fs=48_000), "same")
    assert arrivals(Audio.of(samples, 48_000), LONE)["time_s"].item() == pytest.approx(0.1, abs=1e-5)


def test_clicks_and_a_faint_last_echo_are_not_sweeps():
    samples = played([(0.1, 1), (0.51, 1e-3)], duration_s=3, noise=1e-5).read(0, 144_000)
    samples[[70_000, 100_000, -1]] += 1
    assert arrivals(Audio.of(samples, 48_000), LONE)["time_s"].tolist() == pytest.approx([0.1], abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("speed_m_s", [0, 0.7])
def test_even_slots_are_told_apart_in_audio_from_pyroomacoustics(seed, speed_m_s):
    site = room_site(anchors=even_anchors())
    audio, sweeps = peer_recording(site, seed, 16, speed_m_s=speed_m_s)
    assert share_timed(audio, sweeps[sweeps["los"]], site) > 0.9


@pytest.mark.parametrize(
    "slots",
    [
        [(0, {}), (0.1, {}), (0.2, {}), (0.3, {})],
        [(0, {}), (0.125, DOWN), (0.25, {}), (0.35, DOWN)],
        [
            (0, {"start_hz": low_hz, "end_hz": low_hz + 1500, "duration_s": 0.1})
            for low_hz in (15_000, 16_700, 18_400, 20_100)
        ],
    ],
    ids=["time", "direction", "frequency"],
)
def test_schedules(slots):
    anchors = [
        anchor | {"offset_s": offset_s, "sweep": sweep}
        for anchor, (offset_s, sweep) in zip(even_anchors(), slots, strict=True)
    ]
    recording = simulate(office_walk(room_site(anchors=anchors, rt60_s=0.4), duration_s=15)).recording
    assert share_timed(recording, recording.sweeps, recording.site, 0.15) > 0.9


def test_a_silent_anchor_gets_no_rows():
    recording = simulate(
        office_walk(duration_s=20, reality={"failures": [{"ap": "a1", "start_s": 5}]})
    ).recording
    table = arrivals(recording)
    assert table[table["anchor"] == "a1"]["time_s"].max() < 5.1
    assert share_timed(recording, recording.sweeps, recording.site) > 0.97


def test_drift_is_followed_past_the_width_of_a_slot():
    recording = simulate(
        office_walk(
            walker={"microphone": {"clock_ppm": -300}}, duration_s=420, reality={"sound": {"order": 1}}
        )
    ).recording
    table = arrivals(recording)
    assert table["drift_ppm"].iloc[-1] == pytest.approx(-300, abs=5)
    assert (sweep_errors(table, recording.sweeps, recording.site)["error_m"].abs() < 0.05).mean() > 0.99


@pytest.mark.parametrize("lost_s", [0.01, 0.07, 0.125, 0.31])
def test_the_frame_is_found_again_after_samples_are_lost(lost_s):
    recording, samples = walk(30)
    audio = Audio.of(np.delete(samples, slice(480_000, 480_000 + round(lost_s * 48_000))), 48_000)
    later = recording.sweeps[recording.sweeps["time_s"].between(18, 29)]
    assert share_timed(audio, later.assign(time_s=later["time_s"] - lost_s), recording.site) > 0.95


def test_every_frame_has_a_row_before_during_and_after_the_sound():
    recording, samples = walk()
    noise = np.random.default_rng(0).normal(0, 7e-4, 240_000)
    frames = list(receive(Audio.of(np.r_[noise, samples, noise], 48_000, 100.0), recording.site))
    steps_s = np.diff([100, *(frame.time_s for frame in frames), 120])
    assert steps_s.min() >= 0
    assert steps_s.max() < 0.76
    assert sum(frame.heard.sum() for frame in frames) == pytest.approx(len(recording.sweeps), abs=1)


@given(st.lists(st.integers(0, 200_000), max_size=30))
def test_any_split_into_blocks_gives_the_same_frames(cuts):
    recording, samples = walk()

    def frames(cuts):
        receiver = Receiver(recording.site, 48_000)
        found = [
            frame for block in np.split(samples[:200_000], sorted(cuts)) for frame in receiver.push(block)
        ]
        return [(frame.time_s, frame.late, *frame.arrival_s.ravel()) for frame in found + receiver.flush()]

    np.testing.assert_array_equal(frames(cuts), frames([]))


@pytest.mark.parametrize("estimator", ["peak", "gcc-phat"])
def test_online_fixes_use_no_later_sound(estimator):
    recording, samples = walk()
    whole, cut = (
        locate(Audio.of(samples[:count], 48_000), recording.site, estimator=estimator, online=True)
        for count in (None, 240_000)
    )
    early = whole[whole["time_s"] < 4.8]
    pd.testing.assert_frame_equal(early, cut[: len(early)])
    assert whole.dropna()["time_s"].min() < 3


@pytest.mark.parametrize("estimator", ["peak", "gcc-phat"])
def test_baselines_follow_a_walk_when_the_straight_path_is_strongest(estimator):
    recording = simulate(office_walk(duration_s=30, reality={"sound": {"absorption": 0.9}})).recording
    mean_m = [
        metrics(
            locate(recording, estimator=estimator, range_std_m=0.03, doppler=doppler), recording.truth, ""
        )["mean_m"]
        for doppler in (True, False)
    ]
    assert mean_m[0] < 0.07 < 0.2 < mean_m[1]


def test_a_symmetric_layout_is_reported_as_ambiguous(caplog):
    corners_m = [(7.37, 9.83, 2.5), (0.5, 9.83, 2.5), (0.5, 0.5, 2.5), (7.37, 0.5, 2.5)]
    arrivals(simulate(office_walk(room_site(anchors=even_anchors(corners_m)), duration_s=8)).recording)
    assert "anchors may be mixed up" in caplog.text


def test_anchors_in_one_slot_are_refused():
    site = room_site(anchors=[{"id": f"a{n}", "position": place_m} for n, place_m in enumerate(ANCHORS_M)])
    with pytest.raises(InputError, match="'a0' and 'a1' play the same sweep at the same time"):
        arrivals(played([(0.1, 1)]), site)


@pytest.mark.parametrize(
    ("name", "subtype", "rate_hz"),
    [("a.wav", "PCM_24", 44_100), ("a.flac", "PCM_16", 96_000), ("a.dat", "FLOAT", 48_000)],
)
def test_any_rate_format_and_channel(cli, name, subtype, rate_hz):
    recording, samples = walk()
    samples = resample_poly(samples, rate_hz // 300, 160, window=("kaiser", 3))
    dead = np.random.default_rng(0).normal(0, 0.01, len(samples))
    soundfile.write(
        name, np.c_[dead, samples, -samples], rate_hz, subtype, format="FLAC" if "flac" in name else "WAV"
    )
    recording.site.save("site.yaml")
    assert cli("arrivals", name, "--site", "site.yaml", "--out", "a.csv").code == 0
    table = pd.read_csv("a.csv")
    assert list(table)[:4] == ["time_s", "anchor", "std_s", "snr_db"]
    assert (sweep_errors(table, recording.sweeps, recording.site)["error_m"].abs() < 0.05).mean() > 0.95


def test_unusable_audio_names_the_cause(cli):
    recording, samples = walk()
    recording.site.save("site.yaml")
    noise = np.random.default_rng(0).normal(0, 0.05, 96_000)
    soundfile.write("slow.wav", resample_poly(samples, 1, 3), 16_000)
    soundfile.write("lossy.wav", sosfilt(butter(30, 15_000, fs=48_000, output="sos"), noise), 48_000)
    soundfile.write("noise.wav", noise, 48_000)
    soundfile.write("zero.wav", 0 * noise, 48_000)
    soundfile.write("short.wav", noise[:100], 48_000)
    soundfile.write("nan.wav", np.r_[noise, np.nan], 48_000, "FLOAT")
    Path("phone.m4a").write_bytes(b"\0\0\0\x18ftypM4A " + bytes(100))
    causes = {
        "slow.wav": "no energy in the band",
        "lossy.wav": "a lossy codec or a low-pass filter",
        "noise.wav": "no sweep was heard",
        "zero.wav": "is silent",
        "short.wav": "less than one sweep",
        "nan.wav": "at 2.000 s is not a number",
        "phone.m4a": "Record as WAV or FLAC",
    }
    for (name, cause), command in itertools.product(
        causes.items(), (["arrivals"], ["locate", "--estimator", "peak"])
    ):
        outcome = cli(*command, name, "--site", "site.yaml", "--out", "a.csv")
        assert outcome.code == 2
        assert name in outcome.err
        assert cause in " ".join(outcome.err.split())
        assert not Path("a.csv").exists()


def test_reports_show_the_sound(tmp_path):
    run(office_walk(duration_s=6), tmp_path)
    arrivals(tmp_path / "capture", report=tmp_path / "heard.html")
    for name in ("report.html", "heard.html"):
        page = (tmp_path / name).read_text()
        assert "What the microphone heard" in page
        assert "paths that the plan predicts" in page
