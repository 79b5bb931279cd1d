import logging
import math
import socket
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import chirp
from scipy.signal.windows import tukey

import indoortwin
from hardware.capture import read_capture
from twin.prior_messages import PathPrior, PriorMessage, encode_prior

RATE_HZ = 48_000
CORNERS = [[11.2, 7.1, 2.5], [0.6, 7.3, 2.4], [0.9, 0.5, 2.5], [11.3, 1.1, 2.3]]


@pytest.fixture(scope="module")
def hybrid(scenario):
    anchors = [
        {"id": f"a{n}", "position": CORNERS[n], "offset_s": s} for n, s in enumerate([0, 0.11, 0.23, 0.37])
    ]
    data = scenario.model_dump(exclude_defaults=True) | {"duration_s": 8}
    data["site"]["anchors"] = anchors
    return indoortwin.Scenario.model_validate(data)


class FakeSounddevice:
    """Plays 16-bit samples into a stream's callback."""

    PortAudioError = RuntimeError

    def __init__(self, samples, speed=math.inf, lost=()):
        self.samples, self.speed, self.lost = samples, speed, lost
        self.closed = False

    def query_devices(self):
        return [{"name": "Fake input", "max_input_channels": 1}]

    def InputStream(self, device, samplerate, blocksize, callback, **_):
        if device == "none such":
            raise ValueError("No input device matching 'none such'")

        def play():
            started_s = time.monotonic()
            for number, first in enumerate(range(0, len(self.samples), blocksize)):
                time.sleep(
                    max(started_s + (first + blocksize) / samplerate / self.speed - time.monotonic(), 0)
                )
                if number not in self.lost and not self.closed:
                    times = SimpleNamespace(inputBufferAdcTime=500 + first / samplerate)
                    status = SimpleNamespace(input_overflow=number - 1 in self.lost)
                    callback(self.samples[first : first + blocksize, None], blocksize, times, status)

        return SimpleNamespace(start=threading.Thread(target=play, daemon=True).start, close=self._close)

    def _close(self):
        self.closed = True


@pytest.fixture
def microphone(monkeypatch):
    def install(samples, **options):
        monkeypatch.setitem(sys.modules, "sounddevice", fake := FakeSounddevice(samples, **options))
        return fake

    return install


def test_each_anchors_file_is_its_sweep_in_its_slot(hybrid, cli):
    hybrid.site.save("site.yaml")
    assert cli("signals", "site.yaml", "--out", "wav", "--level", "-20").code == 0
    together, rate_hz = soundfile.read("wav/all-anchors.wav")
    time_s = np.arange(2401) / RATE_HZ
    sweep = 0.1 * tukey(2401, 0.3) * chirp(time_s, 17500, 0.05, 21000, "logarithmic", phi=-90)
    assert (rate_hz, together.shape) == (RATE_HZ, (24_000, 4))
    for channel, anchor in enumerate(hybrid.site.anchors):
        first = round(anchor.offset_s * RATE_HZ)
        np.testing.assert_allclose(
            together[:, channel], np.pad(sweep, (first, 24_000 - 2401 - first)), atol=2e-5
        )
        np.testing.assert_array_equal(soundfile.read(f"wav/{anchor.id}.wav")[0], together[:, channel])


def test_a_loop_keeps_the_schedule_when_a_frame_is_not_whole_samples(tmp_path):
    site = indoortwin.Site(frame_s=0.125, anchors=[{"id": "../a", "position": [0, 0, 1], "offset_s": 0.1}])
    paths = indoortwin.signals(site, tmp_path, rate_hz=44_100)
    samples = soundfile.read(paths["../a"])[0]
    assert (len(samples), paths["../a"].parent) == (11_025, tmp_path)
    assert np.abs(samples[:200]).max() > 0.4  # the sweep that began in the last frame
    longer = soundfile.read(indoortwin.signals(site, tmp_path, rate_hz=44_100, seconds=0.9)["../a"])[0]
    np.testing.assert_array_equal(longer, np.tile(samples, 4))


def test_signals_that_cannot_be_made_are_refused(hybrid, scenario, tmp_path):
    with pytest.raises(indoortwin.InputError, match="16,000 Hz"):
        indoortwin.signals(hybrid.site, tmp_path / "wav", rate_hz=16_000)
    with pytest.raises(indoortwin.InputError, match="no anchors"):
        indoortwin.signals(scenario.site, tmp_path / "wav")
    assert not (tmp_path / "wav").exists()


@pytest.mark.parametrize("estimator", ["peak", "tracker"])
def test_a_microphone_gives_a_live_track_that_a_replay_repeats(hybrid, microphone, tmp_path, estimator):
    audio = indoortwin.simulate(hybrid).recording.observations.audio
    samples = np.rint(audio.read(0, audio.length)[:, 0] * 32768).astype(np.int16)
    fake = microphone(samples)
    live = indoortwin.record(
        hybrid.site, tmp_path / "c", microphone="default", duration_s=7, estimator=estimator
    )
    written = soundfile.read(tmp_path / "c" / "audio.wav", dtype="int16")[0]
    assert fake.closed
    assert len(written) == pytest.approx(7 * RATE_HZ, rel=0.03)
    np.testing.assert_array_equal(written, samples[: len(written)])
    direct = indoortwin.locate(
        indoortwin.Observations(audio=audio), hybrid.site, estimator=estimator, online=True
    )
    assert live["x_m"][:12].count() > 6
    pd.testing.assert_frame_equal(live[:12], direct[:12], check_exact=True)
    replayed = indoortwin.replay(tmp_path / "c", speed=math.inf, estimator=estimator).track
    pd.testing.assert_frame_equal(replayed, live, check_exact=True)


def test_lost_samples_become_silence_and_a_dead_microphone_leaves_a_capture(
    hybrid, microphone, tmp_path, monkeypatch
):
    monkeypatch.setattr("hardware.live.microphone._SILENT_S", 0.5)
    samples = np.arange(1, 24_001, dtype=np.int16)
    microphone(samples, lost=(3, 4))
    with pytest.raises(indoortwin.InputError, match="gave no samples"):
        indoortwin.record(hybrid.site, tmp_path / "c", microphone=2, estimator="peak")
    samples[7200:12_000] = 0
    np.testing.assert_array_equal(
        read_capture(tmp_path / "c").observations.audio.read(0, 30_000)[:, 0] * 32768, samples
    )


def test_a_missing_microphone_lists_the_others(hybrid, microphone, tmp_path):
    microphone([])
    with pytest.raises(indoortwin.InputError, match="this computer has Fake input"):
        indoortwin.record(hybrid.site, tmp_path / "c", microphone="none such", estimator="peak")


def test_ranges_audio_and_priors_share_the_microphones_clock(
    short_waits, hybrid, microphone, tmp_path, caplog
):
    caplog.set_level(logging.INFO)
    microphone(np.ones(20 * RATE_HZ, np.int16), speed=1)
    message = encode_prior(
        PriorMessage(2, 1.0, 0.8, (PathPrior(0.01, 1e-4, 0.75), PathPrior(0.02, 1e-4, 0.25)))
    )
    lines = f"booting\r\nADV rssi=-60 {message.hex()}\r\n{message.hex()}\n{message[:-1].hex()}00\n".encode()
    seen, stop = [], threading.Event()

    def watch(update):
        if not seen:
            bridge.accept()[0].sendall(lines)
            threading.Timer(0.5, stop.set).start()
        # It is also what a kill at this moment would leave.
        seen.append((update.fix.time_s, read_capture(tmp_path / "c").observations.audio.duration_s))

    with socket.create_server(("127.0.0.1", 0)) as bridge, indoortwin.emulate(hybrid, tcp=0) as board:
        devices = {
            "port": board.port,
            "microphone": "default",
            "bridge": f"socket://127.0.0.1:{bridge.getsockname()[1]}",
        }
        indoortwin.record(hybrid.site, tmp_path / "c", estimator="ls", on_update=watch, stop=stop, **devices)
    fix_s, audio_s = seen[0]
    assert fix_s < audio_s < fix_s + 2
    priors = pd.read_parquet(tmp_path / "c" / "priors.parquet")
    assert priors[["anchor", "path", "sent_s"]].values.tolist() == [["a2", 0, 1.0], ["a2", 1, 1.0]]
    assert priors["delay_s"].tolist() == pytest.approx([0.01, 0.02])
    assert priors["time_s"][0] == pytest.approx(audio_s, abs=0.5)
    assert "1 prior messages; could not use 2 lines" in caplog.text
