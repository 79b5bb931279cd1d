"""Drawings as they come from other offices, and as they come damaged."""

import json

import ezdxf
import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from indoortwin import InputError, import_plan, load_scenario
from tests.planning import drawings
from tests.planning.test_import import assert_is_the_building, size_m
from twin import plan
from twin.importers.openintent import write_openintent


def edited(path, change, **style):
    document = ezdxf.readfile(drawings.dxf(path, **style))
    change(document.modelspace())
    document.saveas(path)
    return path


def outlines(path, solid):
    document = ezdxf.new()
    for ring in shapely.get_rings(shapely.get_parts(solid)):
        document.modelspace().add_lwpolyline(ring.coords, dxfattribs={"layer": "Walls"})
    document.saveas(path)
    return path


def test_a_sheets_frame_and_axes_are_no_walls(tmp_path):
    document = ezdxf.readfile(drawings.dxf(tmp_path / "a.dxf", layers=("0", "0")))
    document.linetypes.add("CENTER", [2, 1.25, -0.25, 0.25, -0.25])
    document.modelspace().add_lwpolyline([(-3, -4), (16, -4), (16, 11), (-3, 11)], close=True)
    document.modelspace().add_line((8, -2), (8, 10), {"linetype": "CENTER"})
    document.saveas(tmp_path / "a.dxf")
    imported = import_plan(tmp_path / "a.dxf")
    assert_is_the_building(imported.site)
    assert "frame" in imported.summary() and "dashed" in imported.summary()


def test_a_pictures_frame_is_no_wall(tmp_path):
    sheet = ImageOps.expand(Image.open(drawings.picture(tmp_path / "a.png")), 50, "white")
    ImageDraw.Draw(sheet).rectangle([5, 5, 794, 594], None, "black", 5)
    sheet.save(tmp_path / "a.png")
    site = import_plan(tmp_path / "a.png", width_m=16, origin_m=(-2, -2)).site
    assert_is_the_building(site, within_m=0.12)


def test_of_nameless_layers_the_double_lines_are_walls(tmp_path):
    path = edited(
        tmp_path / "a.dxf", lambda space: space.add_line((1, 6), (11, 6), {"layer": "7"}), layers=("1", "2")
    )
    assert_is_the_building(import_plan(path).site)


def test_one_of_two_plans_on_a_sheet(tmp_path):
    path = edited(tmp_path / "a.dxf", lambda space: space.add_blockref("plan", (20, 0)))
    assert "not joined" in import_plan(path).summary()
    assert_is_the_building(import_plan(path, crop_m=(16, -3, 40, 10)).site, shift=20)
    with pytest.raises(InputError, match="nothing lies inside"):
        import_plan(path, crop_m=(100, 0, 200, 10))


def test_a_drawing_to_scale_is_told_its_unit(tmp_path):
    path = drawings.dxf(tmp_path / "a.dxf", 0.1, 4)
    with pytest.raises(InputError, match=r"--units 0\.1\)"):
        import_plan(path)
    assert_is_the_building(import_plan(path, units="0.1").site)


def test_map_coordinates_in_millimetres(tmp_path):
    site = import_plan(drawings.dxf(tmp_path / "a.dxf", 0.001, 4, 17, 5_400_000)).site
    assert_is_the_building(site, 17, 5_400_000)


def test_massive_walls_are_one_wall_each(tmp_path):
    solid = shapely.box(-0.4, -0.4, 12.4, 8.4) - shapely.box(0.4, 0.4, 11.6, 7.6)
    floor = import_plan(outlines(tmp_path / "a.dxf", solid)).site.floor
    assert [wall.thickness_m for wall in floor.walls] == pytest.approx([0.8] * 4, abs=0.01)
    assert size_m(floor) == pytest.approx((12, 8), abs=0.01)


def test_the_room_behind_a_loading_dock_is_indoors(tmp_path):
    solid = drawings.WHOLE - drawings.DOORWAY - shapely.box(7, -1, 10.5, 1)
    site = import_plan(outlines(tmp_path / "a.dxf", solid)).site
    assert plan.walkable(site).area == pytest.approx(11.8 * 7.8, rel=0.02)


def test_rooms_get_doors_where_only_the_entrance_is_drawn(tmp_path):
    features = [drawings.feature(shapely.box(*box)) for box in ((0, 0, 5, 8), (5, 0, 12, 8))]
    features.append(drawings.feature(shapely.Point(0, 4), entrance="main"))
    (tmp_path / "a.geojson").write_text(json.dumps({"features": features}))
    assert_is_the_building(import_plan(tmp_path / "a.geojson").site, door_m=4.05)


def test_the_up_axis_of_a_narrow_corridor(tmp_path):
    trimesh.creation.box((30, 2.3, 3)).export(tmp_path / "a.stl")
    assert [import_plan(tmp_path / "a.stl", up=up).site.floor.height_m for up in (None, "y")] == [3, 2.3]


def test_a_file_cut_short_is_never_taken_silently(tmp_path):
    for path in (drawings.dxf(tmp_path / "a.dxf"), drawings.ifc_model(tmp_path / "a.ifc")):
        path.write_bytes(
            path.read_bytes()[:-300].rpartition(b"\n  0\n" if path.suffix == ".dxf" else b"#")[0]
        )
    assert "cut short" in import_plan(tmp_path / "a.dxf").notes.warnings[0]
    with pytest.raises(InputError, match="cut short"):
        import_plan(tmp_path / "a.ifc")


def test_a_block_repeated_past_the_limit_is_refused(tmp_path):
    path = edited(
        tmp_path / "a.dxf", lambda space: space.add_blockref("plan", (0, 0)).grid((9999, 9999), (1, 1))
    )
    with pytest.raises(InputError, match="limit"):
        import_plan(path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_openintent(load_scenario("demo").site, folder / "a.json")
    (folder / "a.geojson").write_text(json.dumps(drawings.feature(drawings.WHOLE)))
    for make, name in (
        (drawings.dxf, "a.dxf"),
        (drawings.ifc_model, "a.ifc"),
        (drawings.mesh, "a.obj"),
        (drawings.picture, "a.png"),
    ):
        make(folder / name)
    return folder


@pytest.mark.parametrize("suffix", ["dxf", "ifc", "obj", "png", "json", "geojson"])
@given(
    share=st.floats(0, 1),
    lost=st.sampled_from([0, 1, 40, 10**6]),
    junk=st.sampled_from([b"", b"NaN", b"9e99", b"-", b"0", b"\xff"]),
)
def test_damage_gives_a_site_or_a_message(samples, suffix, share, lost, junk):
    content, path = (samples / f"a.{suffix}").read_bytes(), samples / f"damaged.{suffix}"
    at = int(share * len(content))
    path.write_bytes(content[:at] + junk + content[at + lost :])
    try:
        assert np.isfinite(import_plan(path, width_m=14).site.points_m()).all()
    except InputError as error:
        assert path.name in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "position_m"),
    [
        ("Name,Easting,Northing,Height\nap1,512345.1,5412345.2,2.1\n", (512345.1, 5412345.2, 2.1)),
        ("BSSID;AP name;X (cm);Y (cm)\n02:00:00:00:00:01;ap1;150;250\n", (1.5, 2.5, 2.8)),
        ("id,x,y,z\nap1,1,2,\n", (1, 2, 2.8)),
        ("x,y,z\n1,2,2.5\n", (1, 2, 2.5)),
    ],
)
def test_device_lists_as_people_type_them(tmp_path, text, position_m):
    (tmp_path / "a.csv").write_text(text)
    (ap,) = import_plan(tmp_path / "a.csv").site.access_points
    assert (ap.id, ap.position) == ("ap1", position_m)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,lat,lon\na,49.1,8.5\n", "latitude"),
        ("id,x,y\na,8.5,49.0001\nb,8.5003,49.0003\n", "degrees"),
        ("id,x,y,z\na,100,200,280\nb,390,120,280\n", "x_cm"),
        ("id,x,y,z\na,1000,2000,2800\nb,21000,12000,2800\n", "millimetres"),
        ("id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4"),
    ],
)
def test_device_lists_that_would_be_misread(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        import_plan(tmp_path / "a.csv")
