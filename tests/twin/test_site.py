import numpy as np
import pytest
import shapely

import indoortwin
from twin import plan
from twin.errors import InputError
from twin.site import Floor, Site

BOX = "floors: [{walls: [{points: [[0, 0], [8, 0], [8, 6], [0, 6], [0, 0]]}]}]\n"
AP = "access_points: [{id: a, position: [1, 1, 2]}]\n"
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.yaml").write_text(text, encoding=encoding)
    return indoortwin.load_site(tmp_path / "site.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (
            BOX.replace("]]}", "]], material: concret}"),
            r"floors\[0\].walls\[0\].material: unknown material.*'concrete'",
        ),
        (BOX + AP.replace("[1, 1, 2]", "[20, 1, 2]"), "'a' at .* is outside the building"),
        (BOX + AP.replace("[1, 1, 2]", "[1, 1, 9]"), "no floor spans"),
        (AP.replace("access_points", "acces_points"), "did you mean 'access_points'"),
        (AP.replace("[1, 1, 2]", "[1, 1]"), "three numbers"),
        (AP.replace("[1, 1, 2]", "[1, .nan, 2]"), "position"),
        (AP.replace("}]", "}, {id: A, position: [2, 2, 2]}]"), "used 2 times"),
        (AP + AP, "line 2.*given twice"),
        (AP + "format: 2", "format"),
        (AP + "name: [", "not valid YAML"),
        (AP + "name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BOX.replace("8", "8000").replace("6", "6000"), "is it in mm"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 100 + "]" * 100, "nested"),
    ],
)
def test_a_bad_site_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"site.yaml.*{cause}"):
        load(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_stay_as_typed(tmp_path, encoding):
    text = "Name: Büro\naccess_points: [{id: 010, position: [1e1, 1, 2], mac: 12:34:56:00:00:01, ssid: no}]"
    site = load(tmp_path, text, encoding)
    (ap,) = site.access_points
    assert (site.name, ap.id, ap.mac, ap.ssid, ap.position) == (
        "Büro",
        "010",
        "12:34:56:00:00:01",
        "no",
        (10, 1, 2),
    )


def test_a_site_and_a_scenario_survive_saving(tmp_path):
    scenario = indoortwin.load_scenario("demo")
    scenario.save(tmp_path / "scenario.yaml")
    scenario.site.save(tmp_path / "site.yaml")
    assert indoortwin.load_scenario(tmp_path / "scenario.yaml") == scenario
    assert indoortwin.load_site(tmp_path / "site.yaml") == scenario.site


def test_a_floor_takes_its_own_devices():
    site = Site(
        floors=[{"name": "ground"}, {"name": "first", "elevation_m": 3.3}],
        access_points=[{"id": "low", "position": [0, 0, 3]}, {"id": "high", "position": [0, 0, 6]}],
    )
    assert site.on_floor("First").ap_ids == ["high"] and site.on_floor(None).ap_ids == ["low"]


def test_the_mesh_has_the_walls_volume_less_the_doorway():
    floor = Floor(
        walls=[{"points": [[0, 0], [8, 0], [8, 6], [0, 6], [0, 0]], "thickness_m": 0.2, "material": "brick"}],
        openings=[{"points": [[3, 0], [4, 0]]}],
    )
    assert plan.meshes(floor)["brick"].volume == pytest.approx(0.2 * (28 * 3 - 2.1))


def test_the_bay_of_an_l_shaped_building_is_not_walkable():
    outline = [[0, 0], [10, 0], [10, 4], [4, 4], [4, 10], [0, 10], [0, 0]]
    space = plan.walkable(Site(floors=[{"walls": [{"points": outline}]}]))
    np.testing.assert_array_equal(shapely.contains_xy(space, [2, 9, 5.5], [9, 2, 5.5]), [True, True, False])
