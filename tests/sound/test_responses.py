import numpy as np
import pyroomacoustics as pra
import pytest
import sofar
import soundfile
from scipy.spatial import KDTree

from benchmarks.rooms import COMB_M, OFFICE_CORNERS_M, OFFICE_M, room_site
from benchmarks.sound import measured_rt60_s
from scenarios.sound import impulse_responses
from twin.acoustics.air import absorption_db_m, sound_speed_m_s
from twin.acoustics.propagation import Acoustics, Propagation
from twin.errors import InputError
from twin.site import Air, Site

MIRRORS = {
    "absorption": 0.2,
    "diffuse": False,
    "diffraction": False,
    "transmission": False,
    "air_absorption": False,
}
SOURCE_M, RECEIVER_M = [5.2, 2.1, 2.5], [3.1, 5.3, 1.2]
SPEED_M_S = sound_speed_m_s(Air())
PARTITION = {"points": [(4, -0.1), (4, 10.43)], "material": "brick"}


def peer_room(corners_m, order, receiver_m):
    material = pra.Material(0.2)
    if len(corners_m) == 4:
        room = pra.ShoeBox(OFFICE_M, 48_000, materials=material, max_order=order)
    else:
        room = pra.Room.from_corners(np.transpose(corners_m), fs=48_000, max_order=order, materials=material)
        room.extrude(3.0, materials=material)
    room.set_sound_speed(SPEED_M_S)
    room.add_source(SOURCE_M).add_microphone(receiver_m).compute_rir()
    return room


def level_db(samples, frequency_hz):
    return 20 * np.log10(abs(np.exp(-2j * np.pi * frequency_hz * np.arange(len(samples)) / 48_000) @ samples))


def test_air_follows_the_published_values():
    assert absorption_db_m(Air(), [1000, 8000, 18_000, 20_000]) == pytest.approx(
        [0.00466, 0.105, 0.44, 0.52], rel=0.015
    )
    assert sound_speed_m_s(Air(humidity_pct=0)) == pytest.approx(343.37, abs=0.05)
    assert sound_speed_m_s(Air()) == pytest.approx(343.99, abs=0.05)


@pytest.mark.parametrize(
    ("corners_m", "order", "receiver_m"),
    [
        (OFFICE_CORNERS_M, 5, RECEIVER_M),
        (OFFICE_CORNERS_M, 14, RECEIVER_M),
        (COMB_M, 4, [11.3, 1.7, 1.3]),
        (COMB_M, 4, [9.1, 6.7, 1.3]),
    ],
)
def test_images_and_samples_are_those_of_pyroomacoustics(corners_m, order, receiver_m):
    room = peer_room(corners_m, order, receiver_m)
    responses = impulse_responses(room_site(corners_m), SOURCE_M, receiver_m, order=order, **MIRRORS)
    ours, seen = responses.paths(), room.visibility[0][0].astype(bool)
    images_m = room.sources[0].images.T[seen]
    apart_m, nearest = KDTree(ours[["image_x_m", "image_y_m", "image_z_m"]]).query(images_m)
    assert len(ours) == len(images_m) > 3
    assert apart_m.max() < 1e-4
    length_m = np.linalg.norm(images_m - receiver_m, axis=1)
    assert abs(ours["delay_s"][nearest] - length_m / SPEED_M_S).max() * 48_000 < 0.01
    assert ours["amplitude"][nearest].to_numpy() == pytest.approx(
        room.sources[0].damping[0, seen] / length_m, rel=1e-4
    )

    hz = np.fft.rfftfreq(1 << 15, 1 / 48_000)
    band = (hz > 200) & (hz < 21_000)
    mine, theirs = (np.fft.rfft(each, 1 << 15)[band] for each in (responses.samples[0], room.rir[0][0][40:]))
    # A shift of 0.05 sample would leave 8%, and 0.1 dB would leave 1.2%.
    assert np.linalg.norm(mine - theirs) < 0.01 * np.linalg.norm(theirs)


@pytest.mark.parametrize("corners_m", [OFFICE_CORNERS_M, COMB_M])
def test_the_two_engines_agree_for_a_directional_speaker(corners_m):
    anchor = {"id": "a", "position": SOURCE_M, "aim": [3, 3, 1]}
    site = room_site(corners_m, [anchor], floor_material="carpet")
    options = {"order": 3, "diffraction": False, "transmission": False}
    ours, theirs = (
        impulse_responses(site, "a", [1.3, 3.3, 1.1], engine=engine, **options).paths()
        for engine in ("indoortwin", "pyroomacoustics")
    )
    assert ours[["delay_s", "amplitude"]].to_numpy() == pytest.approx(
        theirs[["delay_s", "amplitude"]].to_numpy(), rel=0.02
    )


def test_a_box_gives_the_same_samples_traced_or_as_a_lattice():
    site, options = room_site(floor_material="wood"), {"order": 9, "diffuse": False, "duration_s": 0.25}
    lattice = impulse_responses(site, SOURCE_M, RECEIVER_M, **options).samples[0]
    traced = impulse_responses(site, SOURCE_M, [RECEIVER_M, [50, 50, 1]], **options).samples[0]
    assert np.linalg.norm(lattice - traced) < 1e-3 * np.linalg.norm(traced)


@pytest.mark.parametrize("rt60_s", [0.3, 0.5, 1.2])
@pytest.mark.parametrize("corners_m", [OFFICE_CORNERS_M, COMB_M, [(0, 0), (30, 0), (30, 2.6), (0, 2.6)]])
def test_rt60_is_what_was_asked(corners_m, rt60_s):
    responses = impulse_responses(
        room_site(corners_m, rt60_s=rt60_s), SOURCE_M, [[1.5, 1.1, 1.2], [7, 1.7, 1.6], [3, 0.6, 1]]
    )
    assert np.mean([*map(measured_rt60_s, responses.samples)]) == pytest.approx(rt60_s, rel=0.1)


def test_each_room_has_its_own_rt60():
    region = {"polygon": [(4, 0), (7.87, 0), (7.87, 10.33), (4, 10.33)], "rt60_s": 0.9}
    site = room_site(walls=[PARTITION], regions=[region], rt60_s=0.3)
    for x_m, rt60_s in ((2, 0.3), (6, 0.9)):
        assert measured_rt60_s(impulse_responses(site, [x_m, 2, 2], [x_m, 7, 1]).samples[0]) == pytest.approx(
            rt60_s, rel=0.1
        )


def test_the_tail_holds_the_energy_of_the_images_that_it_stands_for():
    site = room_site()
    late = slice(2400, 7200)
    options = {"absorption": 0.2, "air_absorption": False, "duration_s": 0.2}
    tail, images = (
        np.diff(impulse_responses(site, SOURCE_M, RECEIVER_M, **options, **more).samples[0, late])
        for more in ({}, {"order": 30, "diffuse": False})
    )
    assert 10 * np.log10(tail @ tail / (images @ images)) == pytest.approx(0, abs=1.5)


def test_a_lone_path_has_its_delay_and_loses_what_air_takes():
    site = Site.model_validate({"anchors": [{"id": "a", "position": [0, 0, 1]}]})
    samples = impulse_responses(site, "a", [20, 0, 1], order=0).samples[0]
    assert abs(samples).argmax() == round(20 / SPEED_M_S * 48_000)
    for hz in (500, 10_000, 18_000, 21_000):
        assert level_db(samples, hz) == pytest.approx(
            -20 * np.log10(20) - 20 * absorption_db_m(Air(), hz), abs=0.1
        )


def test_walls_stop_sound_and_doorways_pass_it():
    def energy_db(**floor):
        samples = impulse_responses(room_site(**floor), [2, 2, 2], [6, 2, 1.2]).samples[0]
        return 10 * np.log10(np.sum(np.diff(samples, 4).astype(float) ** 2))

    door = {"points": [(4, 5), (4, 6)]}
    bare, shut = energy_db(), energy_db(walls=[PARTITION], openings=[door | {"open": False}])
    assert shut + 15 < energy_db(walls=[PARTITION], openings=[door]) < bare - 6
    paths = impulse_responses(room_site(walls=[PARTITION], openings=[door]), [2, 2, 2], [6, 2, 1.2]).paths()
    assert paths[paths["diffracted"]]["delay_s"].min() * SPEED_M_S == pytest.approx(
        np.hypot(2 * np.hypot(2, 3), 0.8), abs=0.01
    )


def test_a_person_casts_a_deeper_shadow_at_a_shorter_wavelength():
    propagation = Propagation(room_site().floor, Air(), [1, 5, 1.3], [500, 19_000], Acoustics(order=0))
    gain = propagation.trace([6, 5, 1.2], people_m=np.array([[[3.5, 5.0]]])).paths.gain[0]
    assert gain[1] < 0.2 < 0.5 < gain[0]


def test_no_path_gives_silence():
    responses = impulse_responses(room_site(), SOURCE_M, [30, 30, 1], engine="pyroomacoustics")
    assert responses.paths().empty
    assert not responses.samples.any()


def test_a_high_order_on_200_walls_is_bounded():
    walls = [
        {"points": [(x + 0.2, y), (x + 2.2, y + 0.4 * (x % 2))]}
        for x in range(1, 60, 3)
        for y in range(2, 40, 4)
    ]
    site = room_site([(0, 0), (62, 0), (62, 42), (0, 42)], walls=walls)
    responses = impulse_responses(site, [30.5, 20, 2.5], [34, 19.5, 1.2], order=200)
    assert 10 < len(responses.paths()) <= 1_000_000
    assert np.isfinite(responses.samples).all()
    with pytest.raises(InputError, match="would take too long at order 30"):
        impulse_responses(room_site(COMB_M), SOURCE_M, RECEIVER_M, order=30, engine="pyroomacoustics")


def test_exports_hold_the_samples(cli):
    site = room_site(anchors=[{"id": "a", "position": SOURCE_M}], rt60_s=0.3)
    site.save("site.yaml")
    samples = impulse_responses(site, "a", [RECEIVER_M, [1, 1, 1]]).samples
    for name in ("rir.wav", "rir.v2.sofa"):
        assert (
            cli(
                "rir",
                "site.yaml",
                "--source",
                "a",
                "--receiver",
                "3.1,5.3,1.2",
                "--receiver",
                "1, 1, 1",
                "--out",
                name,
            ).code
            == 0
        )
    sofa = sofar.read_sofa("rir.v2.sofa")
    assert sofa.GLOBAL_SOFAConventions == "SingleRoomSRIR"
    assert np.array_equal(sofa.ListenerPosition, [RECEIVER_M, [1, 1, 1]])
    assert np.array_equal(sofa.Data_IR[:, 0], samples)
    assert np.array_equal(soundfile.read("rir.wav")[0].T, samples)


@pytest.mark.parametrize(
    ("source", "receiver", "out", "cause"),
    [
        ("b", "1,1,1", "r.wav", "no anchor 'b'"),
        ("1,1,1", "1,1", "r.wav", "three numbers"),
        ("1,1,1", "1,1,9", "r.wav", "not on the source's floor"),
        ("1,1,1", "2,2,1", "r.mp3", ".wav or .sofa"),
    ],
)
def test_bad_requests_name_the_cause(cli, source, receiver, out, cause):
    room_site().save("site.yaml")
    outcome = cli("rir", "site.yaml", "--source", source, "--receiver", receiver, "--out", out)
    assert outcome.code == 2
    assert cause in " ".join(outcome.err.split())
