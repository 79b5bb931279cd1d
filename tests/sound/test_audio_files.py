import resource
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from hardware.audio import read_audio
from scenarios.sound import arrivals
from twin.acoustics.sweeps import analytic_sweep
from twin.audio import Audio
from twin.errors import InputError
from twin.site import Site, Sweep

SITE = Site.model_validate({"anchors": [{"id": "a", "position": [0, 0, 2]}]})
STARTS_S = 0.1 + 0.5 * np.arange(6)


def sweeps(rate_hz=48_000, frame_s=0.5, frames=6):
    time_s = np.arange(round(frames * frame_s * rate_hz)) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.003, len(time_s))
    return 0.3 * analytic_sweep(Sweep(), time_s % frame_s - 0.1).real + noise


def times_s(source):
    return arrivals(source, SITE)["time_s"].to_numpy()


@pytest.mark.parametrize(("rate_hz", "gain"), [(42_001, 1), (47_999, 1), (48_000, 30), (176_400, 1)])
def test_odd_rates_and_clipping(tmp_path, rate_hz, gain):
    soundfile.write(tmp_path / "a.wav", np.clip(gain * sweeps(rate_hz), -1, 1), rate_hz)
    assert times_s(tmp_path / "a.wav") == pytest.approx(STARTS_S, abs=3e-5)


@pytest.mark.parametrize(
    ("name", "damage", "kept"),
    [
        ("cut.wav", lambda data: data[: len(data) * 3 // 4 + 1], 5),
        ("killed.wav", lambda data: data[:4] + struct.pack("<I", 36) + data[8:40] + bytes(4) + data[44:], 6),
        ("cut.flac", lambda data: data[: len(data) * 4 // 5], 5),
        ("piped.flac", lambda data: data[:22] + bytes(4) + data[26:], 6),
    ],
)
def test_an_unfinished_file_gives_what_it_has(tmp_path, name, damage, kept):
    path = tmp_path / name
    soundfile.write(path, sweeps(), 48_000)
    path.write_bytes(damage(path.read_bytes()))
    assert times_s(path) == pytest.approx(STARTS_S[:kept], abs=1e-5)


def test_the_channel_is_found_though_the_anchors_play_only_briefly():
    samples = np.random.default_rng(1).normal(0, 0.003, (48_000 * 20, 2))
    samples[96_000:192_000, 1] = sweeps(frames=4)
    assert times_s(Audio.of(samples, 48_000)) == pytest.approx(2 + STARTS_S[:4], abs=1e-5)


def test_what_a_codec_leaves_of_the_band_is_not_heard(tmp_path):
    soundfile.write(tmp_path / "a.mp3", sweeps(), 48_000, compression_level=0.9, bitrate_mode="CONSTANT")
    with pytest.raises(InputError, match="no energy in the sweep's band"):
        times_s(tmp_path / "a.mp3")


def test_a_wrong_frame_length_and_a_loud_tone_are_named():
    with pytest.raises(InputError, match=r"do not repeat every 0\.5 s"):
        times_s(Audio.of(sweeps(frame_s=0.515, frames=30), 48_000))
    tone = np.sin(2 * np.pi * 19_200 * np.arange(144_000) / 48_000)
    with pytest.raises(InputError, match="steady tone at 19,"):
        times_s(Audio.of(0.05 * sweeps() + 0.5 * tone, 48_000))


@settings(max_examples=150)
@given(st.sampled_from(["wav", "flac"]), st.dictionaries(st.integers(0, 90), st.integers(0, 255), max_size=4))
def test_a_damaged_header_is_read_or_refused(tmp_path, suffix, changes):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, sweeps(frames=1), 48_000)
    data = bytearray(path.read_bytes())
    for at, value in changes.items():
        data[at] = value
    path.write_bytes(data)
    try:
        audio = read_audio(path)
        assert len(audio.read(0, audio.length)) == audio.length
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        (["signals", "site.yaml", "--out", "out"], "out/a.wav"),
        (["rir", "site.yaml", "--source", "a", "--receiver", "200,0,1", "--out", "a.wav"], "a.wav"),
        (["rir", "site.yaml", "--source", "a", "--receiver", "200,0,1", "--out", "a.sofa"], "a.sofa"),
    ],
)
def test_a_full_disk_leaves_the_earlier_file(cli, arguments, written):
    SITE.save("site.yaml")
    assert cli(*arguments).code == 0
    earlier, limits = Path(written).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        outcome = cli(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.code == 2
    assert Path(written).name in outcome.err
    assert Path(written).read_bytes() == earlier
