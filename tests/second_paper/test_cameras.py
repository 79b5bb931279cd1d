import numpy as np
import pytest
from scipy import ndimage

import indoortwin
from twin.errors import InputError
from twin.vision.quality import image_quality
from twin.vision.render import expose
from twin.vision.scene_model import AREA, CENTRE, HEIGHT, NORMAL, scenes_of
from twin.world import cameras
from twin.world.world import World
from validation.metrics import metrics

# The normal into the room, its offset, and the material.
FACES = [
    ((1, 0, 0), 0.0, "plasterboard"),
    ((-1, 0, 0), -7.87, "glass"),
    ((0, 1, 0), 0.0, "plasterboard"),
    ((0, -1, 0), -10.33, "plasterboard"),
    ((0, 0, 1), 0.0, "linoleum"),
    ((0, 0, -1), -3.0, "plasterboard"),
]
OFFICE = indoortwin.load_scenario("paper-office-walk").model_copy(update={"duration_s": 16})


@pytest.fixture(scope="module")
def office(backbone):
    return indoortwin.simulate(OFFICE).recording


def test_cameras_find_the_rooms_faces_and_materials(office):
    misses_m, right = [], []
    for time_s, _, scene in scenes_of(office.observations.aids.scenes):
        for normal, offset_m, material in FACES if time_s == 0 else ():
            off_m = abs(scene.planes[:, CENTRE] @ normal - offset_m)
            alike = (scene.planes[:, NORMAL] @ normal > np.cos(np.radians(3))) & (off_m < 0.3)
            assert alike.any(), normal
            largest = np.where(alike, scene.planes[:, AREA], 0).argmax()
            misses_m.append(off_m[largest])
            right.append(scene.materials[largest] == material)
    assert len(right) == 24 and np.mean(right) > 0.85 and np.median(misses_m) < 0.05


def test_cameras_find_the_people_and_the_screen_that_the_plan_lacks(office):
    world = World(OFFICE.site, OFFICE.reality, OFFICE.walkers, 0)
    world.run(1.0)
    things_m = [*world.others_m(world.walkers[0], np.zeros(1))[0], (3.7, 6.2)]
    found = np.concatenate(
        [scene.occluders for time_s, _, scene in scenes_of(office.observations.aids.scenes) if time_s == 0]
    )
    apart_m = np.linalg.norm(found[:, None, :2] - things_m, axis=2)
    assert (apart_m.min(axis=0) < 0.4).mean() >= 0.9
    assert found[apart_m[:, -1].argmin(), HEIGHT] == pytest.approx(1.4, abs=0.1)


def test_scenes_refresh_every_three_to_seven_seconds(office):
    gaps_s = office.observations.aids.scenes.groupby("anchor")["time_s"].unique().map(np.diff).explode()
    assert len(gaps_s) >= 8 and gaps_s.between(2.99, 7.01).all()


def test_a_replay_needs_no_cameras(office, tmp_path, monkeypatch):
    from hardware.capture import write_capture

    write_capture(office, tmp_path, "office", 0)
    monkeypatch.setattr("twin.vision.materials.load_backbone", None)
    for name, most_m in (("mapse", 0.15), ("vision", 0.35)):
        track = indoortwin.locate(tmp_path, estimator=name)
        assert track["x_m"].equals(indoortwin.locate(office, estimator=name)["x_m"])
        assert metrics(track, office.truth)["mean_m"] < most_m
    planned = indoortwin.locate(office, estimator="mmse", cameras=False)
    assert not planned["x_m"].equals(indoortwin.locate(office, estimator="mmse")["x_m"])


def test_without_the_extra_the_plan_gives_the_priors(monkeypatch, caplog):
    def missing():
        raise InputError("this needs the 'learn' extra")

    monkeypatch.setattr(cameras, "load_backbone", missing)
    result = indoortwin.run(OFFICE, estimators=["mapse", "vision"]).metrics.set_index("estimator")
    assert "priors come from the floor plan alone" in caplog.text
    assert result.loc["mapse", "mean_m"] < 0.15 and result.loc["vision", "availability"] == 0


def test_each_fault_of_an_image_lowers_its_own_score():
    rng = np.random.default_rng(0)
    tiles = ndimage.zoom(rng.uniform(0.2, 0.8, (9, 12, 3)), (14, 14, 1), order=0).astype(np.float32)
    good, blurred, dark, noisy = (
        image_quality(expose(tiles, *faults, rng))
        for faults in ((1, 0.3, 0), (1, 3, 0), (0.1, 0.3, 0), (1, 0.3, 0.1))
    )
    assert good.score > 0.95
    assert blurred.sharpness < 0.3 and dark.exposure < 0.3 and noisy.cleanness < 0.5
