import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import indoortwin
from twin.paths.tracer import Limits, Tracer
from twin.paths.walk import knife_edge
from twin.radio import Radio, receive
from twin.site import Floor

seeds = st.integers(0, 10_000)
OFFICE = Tracer(indoortwin.load_scenario("demo").site.floor, Radio(), Limits(depth=4, loss_db=45))
BOX = {"points": [[0, 0], [8, 0], [8, 5], [0, 5], [0, 0]], "material": "metal", "thickness_m": 0.2}


def two_places(seed):
    return np.random.default_rng(seed).uniform([0.3, 0.3, 0.9], [29.7, 15.7, 2.9], (2, 3))


def direct_db(floor, source, receiver, **state):
    paths = Tracer(floor, Radio()).trace(source, receiver, **state)
    return 20 * np.log10(paths.gain[paths.direct[0], 0] + 1e-30)


@given(seeds)
def test_paths_are_reciprocal(seed):
    a, b = two_places(seed)
    people = np.random.default_rng(seed).uniform(0, [30, 16], (1, 8, 2))
    there, back = OFFICE.trace(a, b, people_m=people), OFFICE.trace(b, a, people_m=people)
    i, j = there.length_m.argsort(), back.length_m.argsort()
    np.testing.assert_allclose(there.length_m[i], back.length_m[j], atol=1e-6)
    np.testing.assert_allclose(there.gain[i], back.gain[j], atol=1e-6)
    np.testing.assert_allclose(there.departure[i], back.arrival[j], atol=1e-6)


@given(seeds)
def test_no_path_is_shorter_than_the_straight_line_or_gains_energy(seed):
    a, b = two_places(seed)
    paths = OFFICE.trace(a, b)
    assert (paths.length_m >= np.linalg.norm(a - b) - 1e-9).all()
    assert (paths.gain <= 1 + 1e-9).all()


@given(seeds)
def test_a_drawn_path_has_the_traced_length(seed):
    a, b = np.random.default_rng(seed).uniform(0.5, [7.5, 4.5, 2.5], (2, 3))
    tracer = Tracer(Floor(walls=[BOX]), Radio())
    paths = tracer.trace(a, b)
    drawn = [tracer.polyline(a, b, *path) for path in zip(paths.route, paths.bounces, strict=True)]
    np.testing.assert_allclose(
        [np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in drawn], paths.length_m
    )


@given(seeds)
def test_a_box_gives_the_closed_form_images_of_its_faces(seed):
    source, receiver = np.random.default_rng(seed).uniform(0.5, [7.5, 4.5, 2.5], (2, 3))
    low, size = np.array([0.1, 0.1, 0]), np.array([7.8, 4.8, 3])
    cells = np.array([n for n in itertools.product(range(-4, 5), repeat=3) if np.abs(n).sum() <= 4])
    images = low + cells * size + np.where(cells % 2, size - (source - low), source - low)
    paths = Tracer(Floor(walls=[BOX]), Radio(), Limits(depth=4, loss_db=300)).trace(source, receiver)
    np.testing.assert_allclose(np.sort(paths.length_m), np.sort(np.linalg.norm(images - receiver, axis=1)))


@pytest.mark.parametrize(
    ("material", "thickness_m", "loss_db"),
    [
        ("concrete", 0.2, 14.8),
        ("brick", 0.12, 3.4),
        ("plasterboard", 0.025, 1.2),
        ("wood", 0.045, 0.7),
        ("glass", 0.006, 1.9),
    ],
)
def test_slab_loss_matches_itu(material, thickness_m, loss_db):
    _, through = Radio(2.437e9).slab(material, thickness_m, np.array([1.0]))
    assert -20 * np.log10(through[0]) == pytest.approx(loss_db, abs=0.1)


def test_a_door_blocks_when_shut_and_its_lintel_always():
    floor = Floor(
        walls=[{"points": [[0, -5], [0, 5]], "material": "concrete", "thickness_m": 0.2}],
        openings=[{"points": [[0, -0.5], [0, 0.5]], "material": "metal"}],
    )
    assert direct_db(floor, [-2, 0, 1], [2, 0, 1], doors_open=np.array([[True]])) == 0
    assert direct_db(floor, [-2, 0, 1], [2, 0, 1.001], doors_open=np.array([[False]])) < -100
    assert -30 < direct_db(floor, [-2, 0, 2.5], [2, 0, 2.5], doors_open=np.array([[True]])) < -20


def test_a_wall_drawn_to_anothers_face_does_not_leak():
    floor = Floor(
        walls=[
            {"points": [[-5, 0], [5, 0]], "thickness_m": 0.4},
            {"points": [[0, 0.2], [0, 5]], "material": "concrete"},
        ]
    )
    assert direct_db(floor, [-2, 0.1, 1], [2, 0.1, 1]) < -10


def test_a_wave_bends_round_a_screen_with_the_knife_edge_loss():
    floor = Floor(walls=[{"points": [[0, -50], [0, 1]], "material": "metal"}])
    paths = Tracer(floor, Radio(), Limits(depth=1, loss_db=30)).trace([-3, 0, 1], [3, 0, 1])
    assert paths.length_m[paths.diffracted] == pytest.approx([2 * np.hypot(3, 1)], abs=1e-3)
    fresnel = 2 * np.sqrt((2 * np.hypot(3, 1) - 6) / Radio().wavelengths_m[0])
    assert paths.gain[paths.diffracted, 0] == pytest.approx([1 / (np.pi * np.sqrt(2) * fresnel)], rel=0.03)
    assert knife_edge(0.0, 0.1) == pytest.approx(0.5, abs=0.01)


def test_a_person_shadows_a_link_only_when_in_the_way():
    assert direct_db(Floor(), [-3, 0, 1], [3, 0, 1], people_m=np.array([[[0, 0]]])) < -5
    assert direct_db(Floor(), [-3, 0, 1], [3, 0, 1], people_m=np.array([[[0, 1]]])) == 0


def test_the_detector_times_a_clear_path_exactly_and_an_echo_when_it_is_blocked():
    metal = {"material": "metal", "thickness_m": 0}
    screen, mirror = {"points": [[0, -50], [0, 3]], **metal}, {"points": [[-50, 8], [50, 8]], **metal}
    for walls, depth, expected_m in (([], 0, 12.0), ([screen, mirror], 1, 20.0)):
        paths = Tracer(Floor(walls=walls), Radio(), Limits(depth=depth)).trace([-6, 0, 1], [6, 0, 1])
        assert receive(paths, 5.21e9, 2.5).timed_m[0] == pytest.approx(expected_m, abs=0.02)


def test_the_limit_on_beams_bounds_a_high_order():
    tracer = Tracer(OFFICE.floor, Radio(), Limits(depth=100, loss_db=300, beams=2000))
    assert len(tracer.trace([2, 2, 2], [3, 4, 1]).length_m) > 100
    assert not tracer.beams(2.0, 2.0).complete
