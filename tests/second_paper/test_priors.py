import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import indoortwin
from benchmarks.rooms import OFFICE_M, room_site
from estimators.vision.priors import AnchorModel, line_of_sight, reflection_risk
from estimators.vision.settings import Settings
from twin.site import Anchor
from twin.vision.plan_scene import floor_model, seen_from
from twin.vision.scene_model import SceneModel, box, boxes, upright_box

ANCHOR = Anchor(id="a", position=(1.0, 2.0, 2.4))
PHONE = np.array([5.0, 7.0, 1.2, 0.1])


def model(site=None, anchor=ANCHOR, quality=1.0, **options):
    scene = seen_from(floor_model((site or room_site()).floor), np.array(anchor.position))
    return AnchorModel(anchor, scene._replace(quality=quality), 343.0, Settings(**options))


def screen(x_m, thickness_m, width_m=4.0):
    return upright_box(np.array([x_m, -width_m / 2]), np.array([x_m, width_m / 2]), 0, 2, thickness_m)


def test_the_sight_score_is_one_less_the_share_inside_occluders():
    occluders = boxes([screen(2, 0.5), screen(6, 0.3), screen(12, 1.0)])
    assert line_of_sight(occluders, (0.0, 0.0, 1.0), (10.0, 0.0, 1.0)) == pytest.approx(1 - 0.8 / 10)
    assert line_of_sight(occluders, (0.0, 0.0, 2.5), (10.0, 0.0, 2.1)) == 1


def test_the_mount_and_the_carrier_hide_nothing():
    occluders = boxes([screen(0, 0.2), screen(4.8, 0.4, width_m=0.4)])
    assert line_of_sight(occluders, (0.0, 0.0, 1.0), (5.0, 0.0, 1.0)) == 1
    assert line_of_sight(occluders, (0.0, 0.0, 1.0), (8.0, 0.0, 1.0)) == pytest.approx(1 - 0.4 / 8)


def test_risk_weighs_the_facing_planes_by_area_material_and_angle():
    facing, behind = (
        box([5, 0, 0], [-1, 0, 0], [0, 1, 0], [3, 2, 0], 6),
        box([-1, 0, 0], [1, 0, 0], [0, 1, 0], [2, 1, 0], 2),
    )
    planes, specular = boxes([facing, behind]), np.array([0.8, 0.5])
    assert reflection_risk(planes, specular, (0.6, 0.8, 0.0)) == pytest.approx(6 * 0.8 * 0.6 / 8)
    assert reflection_risk(planes, specular, (0.0, 1.0, 0.0)) == 0


@given(st.floats(0.3, 7.5), st.floats(0.3, 10))
def test_paths_from_the_plan_are_those_of_pyroomacoustics(x_m, y_m):
    import pyroomacoustics as pra

    room = pra.ShoeBox(OFFICE_M, max_order=1).add_source(ANCHOR.position).add_microphone([x_m, y_m, 1.2])
    room.image_source_model()
    expected_m = np.linalg.norm(room.sources[0].images.T - [x_m, y_m, 1.2], axis=1)
    length_m, _, probability = model(paths=15).prior(np.array([x_m, y_m, 1.2, 0.1])).paths.T
    apart_m = abs(length_m[:, None] - expected_m)
    assert apart_m.min(axis=1).max() < 1e-4 and apart_m.min(axis=0).max() < 0.011
    assert length_m[0] == length_m.min() and probability.sum() == pytest.approx(1)


def test_an_echo_needs_its_reflection_point_on_the_plane():
    panel = box([3, 0, 1.5], [0, 1, 0], [1, 0, 0], [1, 3, 0], 3)
    anchor = AnchorModel(ANCHOR, SceneModel(boxes([panel]), ("glass",), boxes([])), 343.0, Settings())
    assert anchor.prior(np.array([5, 2, 2.4, 0])).paths[:, 0] == pytest.approx([4, 32**0.5])
    assert anchor.prior(np.array([9, 2, 2.4, 0])).paths[:, 0] == pytest.approx([8])


def test_fewer_paths_keep_the_likeliest_echoes():
    assert model(paths=3).prior(PHONE).paths[:, 0] == pytest.approx(model(paths=7).prior(PHONE).paths[:3, 0])
    assert (np.diff(model(paths=7).prior(PHONE).paths[1:, 2]) <= 0).all()
    assert model(paths=1).prior(PHONE).paths[:, 2] == [1]


def test_the_weight_is_the_logistic_of_its_parts():
    aimed = Anchor(id="a", position=ANCHOR.position, aim=(1.0, 9.0, 2.4))
    prior = model(
        anchor=aimed, quality=0.5, bias=-3, by_sight=2, by_risk=4, by_quality=1, by_pointing=3
    ).prior(PHONE)
    assert prior.pointing == pytest.approx(5 / np.linalg.norm([4, 5, 1.2]))
    assert prior.weight == pytest.approx(1 / (1 + np.exp(3 - 2 + 4 * prior.risk - 0.5 - 3 * prior.pointing)))
    assert prior.paths[0, 2] == pytest.approx(prior.weight)


def test_a_cabinet_in_the_way_lowers_the_weight():
    cabinet = {"polygon": [(2.5, 4), (3.5, 4), (3.5, 5), (2.5, 5)], "height_m": 2.5}
    clear, hidden = model().prior(PHONE), model(room_site(obstacles=[cabinet])).prior(PHONE)
    assert hidden.sight == pytest.approx(0.8) and 1 - hidden.weight > 3 * (1 - clear.weight)


def test_the_table_of_priors_has_each_anchors_paths():
    table = indoortwin.path_priors(room_site(anchors=[ANCHOR.model_dump()]), (5, 7), paths=3)
    assert table["path"].tolist() == [0, 1, 2] and table["sight"].eq(1).all()
    assert table["length_m"].to_numpy() == pytest.approx(model(paths=3).prior(PHONE).paths[:, 0])
    assert len(indoortwin.path_priors(indoortwin.Site(anchors=(ANCHOR,)), (5, 7))) == 1  # no plan, no echoes
    with pytest.raises(indoortwin.InputError, match="path_priors: at"):
        indoortwin.path_priors(room_site(), (5, np.nan))
