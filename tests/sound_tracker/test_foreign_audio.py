"""On audio that the twin did not make."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import indoortwin
from benchmarks.foreign_audio import DOWN_HZ, UP_HZ, Take
from twin.tracks import truth_at

both_ways = pytest.mark.parametrize("online", [False, True])
UNEVEN_S = (0.0, 0.1, 0.22, 0.375)


def samples_of(take):
    audio = take.audio()
    return audio.read(0, audio.length)[:, 0]


def locate(take, samples=None, walls=False, **options):
    audio = take.audio() if samples is None else indoortwin.Audio.of(samples, take.rate_hz)
    return indoortwin.locate(audio, indoortwin.Site(**take.site(walls)), **options)


def judge(take, **options):
    return indoortwin.score(locate(take, **options), take.truth()).iloc[0]


def test_a_wav_file_is_located_with_the_defaults(cli):
    take = Take(20, rate_hz=44_100, seconds=20)
    soundfile.write("walk.wav", samples_of(take), take.rate_hz)
    indoortwin.Site(**take.site()).save(Path("site.yaml"))
    assert cli("locate", "walk.wav", "--site", "site.yaml", "--out", "track.csv").code == 0
    result = indoortwin.score("track.csv", take.truth()).iloc[0]
    assert result["n"] >= 39 and result["mean_m"] < 0.03 and result["coverage95"] >= 0.9


@both_ways
@pytest.mark.parametrize(
    "case",
    [
        {"walk": "turns"},
        {"walk": "stand"},
        {"blocked": 1},
        {"silent": 2},
        {"height_m": 1.4},
        {"bands_hz": (UP_HZ, DOWN_HZ) * 2},
    ],
    ids=str,
)
def test_hard_cases_stay_within_the_targets(case, online):
    result = judge(Take(21, seconds=20, offsets_s=UNEVEN_S, **case), walls=True, online=online)
    assert result["availability"] > 0.85 and result["mean_m"] < (0.08 if online else 0.03)


@pytest.mark.parametrize("seed", [22, 23, 24])
def test_it_starts_from_nothing_within_3_s(seed):
    take = Take(seed, seconds=4, offsets_s=UNEVEN_S)
    first = locate(take, online=True).dropna(subset="x_m").iloc[0]
    true_m = truth_at(take.truth(), [first["time_s"]])[0]
    assert first["time_s"] < 3 and np.hypot(*(true_m - first[["x_m", "y_m"]].to_numpy(float))) < 0.3


@both_ways
def test_it_recovers_from_a_wrong_track(online):
    """The phone is suddenly across the room, with the same clocks."""
    before, after = (Take(25, walk="stand", seconds=20, offsets_s=UNEVEN_S) for _ in range(2))
    before.stands_at, after.stands_at = np.array([0.25, 0.3]), np.array([0.75, 0.7])
    track = locate(after, np.r_[samples_of(before)[:480_000], samples_of(after)[480_000:]], online=online)
    result = indoortwin.score(track[track["time_s"] > 14], after.truth()).iloc[0]
    assert result["availability"] == 1 and result["max_m"] < 0.1


def test_online_fixes_use_no_later_sound():
    take = Take(26, seconds=10)
    whole, cut = (locate(take, samples_of(take)[:count], online=True) for count in (None, 300_000))
    early = whole[whole["time_s"] < 6]
    assert early["x_m"].count() > 3
    pd.testing.assert_frame_equal(early, cut[: len(early)])


def test_doppler_is_worth_modelling_and_can_be_switched_off():
    real, frozen = (Take(27, seconds=15, offsets_s=UNEVEN_S, doppler=doppler) for doppler in (True, False))
    assert judge(real)["mean_m"] < 0.03 < 0.1 < judge(real, doppler=False)["mean_m"]
    assert judge(frozen, doppler=False)["mean_m"] < 0.03


def test_a_long_silence_gives_no_fixes_and_the_track_returns():
    take = Take(28, seconds=30, offsets_s=UNEVEN_S)
    samples = samples_of(take)
    samples[8 * 48_000 : 22 * 48_000] = np.random.default_rng(0).normal(0, take.noise, 14 * 48_000)
    track = locate(take, samples)
    assert track[track["time_s"].between(12, 18)]["status"].str.startswith("no fix: too few anchors").all()
    assert indoortwin.score(track[track["time_s"] > 24], take.truth())["mean_m"][0] < 0.03
