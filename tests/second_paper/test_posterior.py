import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from benchmarks.rooms import even_anchors, room_site
from estimators.acoustic.frames import Frame
from estimators.vision.informed import Gated, Map, Mapse, Mmse
from estimators.vision.loop import STALE_S, open_links
from estimators.vision.posterior import Rir, fuse
from estimators.vision.priors import AnchorModel
from estimators.vision.settings import Settings
from twin.vision.scene_model import SceneModel, boxes, scene_table

MS = 1e-3
SITE = room_site(anchors=even_anchors())
PHONE = np.array([3.0, 4.0, 1.2, 0.1])


def rir(probability=(0.6, 0.3, 0.1), std_ms=0.3):
    """The direct path at 10 ms, and echoes 2 and 5 ms later."""
    excess_s, excess_s2 = np.array([[0, 2, 5]]) * MS, (np.array([[0, 0.1, 0.1]]) * MS) ** 2
    return Rir(
        np.array([10 * MS]),
        np.array([std_ms * MS]) ** 2,
        excess_s,
        excess_s2,
        np.array([probability]),
        np.ones(1),
    )


def frame(times_ms, amplitudes):
    row = np.array([times_ms], float) * MS
    return Frame.silent(0, 1)._replace(
        arrival_s=row, std_s=0 * row + 1e-5, amplitude=np.array([amplitudes]), first=np.zeros(1, int)
    )


def chosen_ms(kind, heard, prior, **options):
    return np.ravel(kind(SITE, **options).choose(heard, prior)) / MS


def test_mmse_is_the_posterior_mean_and_variance_by_quadrature():
    prior, peak_s, std_s = rir(std_ms=0.8), 11.1 * MS, 0.2 * MS
    direct_s = np.linspace(5, 15, 20_001) * MS
    by_path = prior.probability * norm.pdf(
        peak_s, direct_s[:, None] + prior.excess_s, np.sqrt(std_s**2 + prior.excess_s2)
    )
    joint = by_path * norm.pdf(direct_s, 10 * MS, 0.8 * MS)[:, None]
    density, fusion = joint.sum(axis=1) / joint.sum(), fuse(prior, np.array([peak_s]), np.array([std_s]))
    mean_s = density @ direct_s
    assert fusion.posterior[0] == pytest.approx(joint.sum(axis=0) / joint.sum(), abs=1e-6)
    assert np.ravel(fusion.by_mmse()) == pytest.approx([mean_s, density @ (direct_s - mean_s) ** 2], rel=1e-5)


@pytest.mark.parametrize("kind", [Map, Mmse, Mapse])
def test_an_echo_loses_its_excess_delay(kind):
    arrival_ms, std_ms = chosen_ms(kind, frame([12.1], [1.0]), rir())
    assert arrival_ms == pytest.approx(10.09, abs=0.005) and 0.09 < std_ms < 0.11


def test_the_switch_takes_map_for_one_mode_and_mmse_for_two():
    prior, clear, doubtful = rir((0.5, 0.5, 0), std_ms=0.55), frame([10.0], [1.0]), frame([10.95], [1.0])
    assert (chosen_ms(Mapse, clear, prior) == chosen_ms(Map, clear, prior)).all()
    assert (chosen_ms(Mapse, doubtful, prior) == chosen_ms(Mmse, doubtful, prior)).all()
    assert chosen_ms(Mapse, doubtful, prior)[1] > 0.9 > 10 * chosen_ms(Map, doubtful, prior)[1]


def test_windows_shut_out_a_stronger_peak_elsewhere():
    heard = frame([9.9, 10.3, 12.2, 18], [0.2, 0.3, 0.5, 1.0])
    assert chosen_ms(Gated, heard, rir())[0] == pytest.approx(10.3)
    assert chosen_ms(Map, heard, rir())[0] == pytest.approx(9.9, abs=0.001)
    assert chosen_ms(Map, heard, rir(), peak="strongest")[0] == pytest.approx(10.18, abs=0.005)


@pytest.mark.parametrize("kind", [Gated, Mapse])
def test_a_clear_peak_before_every_window_reaches_the_filter(kind):
    assert chosen_ms(kind, frame([6, 10], [0.5, 1.0]), rir())[0] == pytest.approx(6, abs=0.01)


def link(scenes=None, delays_s=None):
    slots = delays_s and pd.DataFrame(
        {"time_s": 0.25 * np.arange(len(delays_s)) + 0.1, "anchor": "a0", "delay_s": delays_s}
    )
    return open_links(
        SITE, scenes, slots, lambda anchor, scene: AnchorModel(anchor, scene, 343.0, Settings())
    )[0]


def test_priors_come_late_or_never_and_go_stale():
    radio = link(delays_s=[np.nan, 0.3, np.nan, np.nan])
    radio.send(0.0, 0.5, PHONE)
    radio.send(0.5, 1.0, PHONE + 1)
    assert radio.receive(0.6) is None
    assert radio.receive(0.7).time_s == radio.receive(2.0).time_s == 0.5
    assert radio.receive(0.6 + STALE_S) is None


def test_a_scene_counts_only_from_when_it_was_ready():
    wall = np.array([0, 5, 1.5, 1, 0, 0, 0, 1, 0, 10, 3, 0, 30.0])
    radio, counts = link(scene_table([(4.0, "a0", SceneModel(boxes([wall]), ("glass",), boxes([])))])), []
    for time_s in (3.5, 4.0):
        radio.send(time_s, time_s + 0.5, PHONE)
        counts.append(len(radio.receive(time_s + 0.5).paths))
    assert counts == [5, 2]
