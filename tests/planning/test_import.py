import json

import ezdxf
import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from scenarios.planning.importing import import_plan
from scenarios.scenario import load_scenario
from tests.planning import drawings
from twin import plan
from twin.device_list import device_table
from twin.errors import InputError
from twin.importers.vocabulary import material_of, role_of
from twin.io.tables import write_table
from twin.navigation import Navigator
from twin.site import Site, read_site


def size_m(floor):
    return np.ptp([point for wall in floor.walls for point in wall.points], axis=0)


def assert_is_the_building(site, turn=0, shift=0, within_m=0.03, door_m=3.45):
    """Its walls are where they were drawn, and the way between the rooms is through the door."""
    drawn = [[(0, 0), (12, 0), (12, 8), (0, 8), (0, 0)], [(5, 0), (5, 8)]]
    drawn = shapely.MultiLineString(
        [[drawings.placed(point, turn, shift) for point in line] for line in drawn]
    )
    found = shapely.MultiLineString([wall.points for wall in site.floor.walls])
    assert drawn.buffer(within_m).covers(found)
    assert (drawn - found.buffer(within_m)).length < 1
    ends = [drawings.placed(point, turn, shift) for point in ((2, 7), (7, 7))]
    way = shapely.LineString(Navigator(site).path(*ends))
    assert way.distance(shapely.Point(drawings.placed((5, door_m), turn, shift))) < 0.35


@given(
    unit=st.sampled_from(
        [
            (1, 6),
            (0.001, 4),
            (0.01, 5),
            (0.0254, 1),
            (0.3048, 2),
            (0.001, 0),
            (0.0254, 4),
            (0.01, 6),
            (0.3048, 6),
        ]
    ),
    turn=st.sampled_from([0, 17, 90, 133]),
    shift=st.sampled_from([0, 450_000]),
    style=st.sampled_from(["lines", "polylines", "hatch", "single"]),
    cut=st.booleans(),
    layers=st.sampled_from([("A-WALL", "A-DOOR"), ("Außenwände", "Türen"), ("0", "0"), ("MUROS", "0")]),
)
def test_dxf_however_it_is_drawn(tmp_path, unit, turn, shift, style, cut, layers):
    layers = ("A-WALL", "0") if style == "hatch" else layers
    site = import_plan(drawings.dxf(tmp_path / "a.dxf", *unit, turn, shift, style, cut, layers)).site
    assert_is_the_building(site, turn, shift)
    (door,) = site.floor.doors
    assert np.mean(door.points, axis=0) == pytest.approx(drawings.placed((5, 3.45), turn, shift), abs=0.03)
    assert sorted(region.name for region in site.floor.regions)[0] == "Kitchen"
    if style != "single":
        assert {round(wall.thickness_m, 2) for wall in site.floor.walls} == {0.1, 0.2}


def test_a_curved_wall_with_a_window_closes_its_room(tmp_path):
    document = ezdxf.new()
    space = document.modelspace()
    for radius, y in ((6, 0), (6.2, -0.2)):
        space.add_lwpolyline(
            [(-radius, y, 0), (radius, y, 0), (radius, 0.01, 1), (-radius, 0.01, 0)],
            "xyb",
            close=True,
            dxfattribs={"layer": "brick wall"},
        )
    space.add_line((1, -0.1), (3, -0.1), {"layer": "A-GLAZ"})
    document.saveas(tmp_path / "a.dxf")
    floor = import_plan(tmp_path / "a.dxf").site.floor
    assert {wall.material for wall in floor.walls} == {"brick"}
    assert [opening.kind for opening in floor.openings] == ["window"]
    assert shapely.Polygon(floor.regions[0].polygon).area == pytest.approx(np.pi * 6.1**2 / 2, rel=0.04)


def test_a_wrong_unit_is_named(cli, tmp_path):
    drawings.dxf(tmp_path / "a.dxf", 0.0254, 4)
    said = cli("import", "a.dxf", "--out", "site.yaml")
    assert said.code == 0 and "warning" in said.err and "inches" in said.err
    assert "12.20 × 8.20" in said.out and "A-DIMS" in said.out
    assert (tmp_path / "site.preview.png").exists()
    assert_is_the_building(read_site("site.yaml"))
    refused = cli("import", "a.dxf", "--out", "other.yaml", "--units", "mm")
    assert refused.code == 2 and "inches" in refused.err and not (tmp_path / "other.yaml").exists()


def test_layers_can_be_named_by_hand(tmp_path):
    path = drawings.dxf(tmp_path / "a.dxf", layers=("L7", "L8"))
    site = import_plan(path, layers={"l7": "concrete", "L8": "door"}).site
    assert {wall.material for wall in site.floor.walls} == {"concrete"}
    with pytest.raises(InputError, match="no layer 'L77'"):
        import_plan(path, layers={"L77": "wall"})


def test_a_block_inside_itself_is_refused(tmp_path):
    document = ezdxf.new()
    document.blocks.new("loop").add_blockref("loop", (1, 1))
    document.modelspace().add_blockref("loop", (0, 0))
    document.saveas(tmp_path / "a.dxf")
    with pytest.raises(InputError, match="nested deeper"):
        import_plan(tmp_path / "a.dxf")


def test_ifc_storeys_doors_materials_and_spaces(tmp_path):
    path = drawings.ifc_model(tmp_path / "a.ifc")
    assert [(f.name, f.elevation_m, f.height_m) for f in import_plan(path).site.floors] == [
        ("EG", 0, 2.8),
        ("OG", 3, 2.8),
    ]
    site = import_plan(path, floor="og").site
    assert_is_the_building(site)
    assert [wall.material for wall in site.floor.walls] == ["concrete"] * 4 + ["plasterboard"]
    assert len(site.floor.doors) == 1 and site.floor.regions[0].name == "Kitchen"


@pytest.mark.parametrize(
    ("name", "unit_m", "y_up", "storeys"),
    [("a.stl", 0.001, False, 1), ("a.obj", 1, True, 2), ("a.glb", 1, True, 1)],
)
def test_meshes(tmp_path, name, unit_m, y_up, storeys):
    site = import_plan(drawings.mesh(tmp_path / name, unit_m, y_up, storeys)).site
    assert len(site.floors) == storeys
    site = site.on_floor(site.floors[-1].name)
    assert_is_the_building(site)
    assert sorted(opening.kind for opening in site.floor.openings) == ["door", "window"]
    assert [obstacle.height_m for obstacle in site.floor.obstacles] == [0.75]
    assert site.floor.height_m == pytest.approx(2.8, abs=0.01)


@pytest.mark.parametrize(
    ("name", "style"),
    [
        ("a.png", {}),
        ("a.jpg", {"paper": "#f0e8d0"}),
        ("a.png", {"paper": "navy", "pen": "white"}),
        ("a.png", {"hollow": True}),
    ],
)
def test_pictures(tmp_path, name, style):
    path = drawings.picture(tmp_path / name, **style)
    assert_is_the_building(import_plan(path, width_m=14, origin_m=(-1, -1)).site, within_m=0.12)
    with pytest.raises(InputError, match=r"implausible size.*not mm"):
        import_plan(path, width_m=14000)


@pytest.mark.parametrize("tagged_door", [False, True])
def test_geojson_in_degrees(tmp_path, tagged_door):
    local = pyproj.Proj(proj="aeqd", lon_0=18, lat_0=59, ellps="WGS84")
    shapes = [(shapely.box(0, 0, 5, 8), {"name": "Kitchen"}), (shapely.box(5, 0, 12, 8), {"indoor": "room"})]
    shapes += [(shapely.Point(2, 2), {"type": "access_point", "name": "k"})]
    shapes += [(shapely.Point(5, 3.45), {"door": "yes"})] * tagged_door
    features = [
        drawings.feature(
            shapely.transform(shape, lambda p: np.column_stack(local(*p.T, inverse=True))),
            level=level,
            **tags | {"name": f"{tags.get('name', '')}{level}"},
        )
        for shape, tags in shapes
        for level in (1, 0)
    ]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    site = import_plan(tmp_path / "a.geojson", floor="0").site
    assert_is_the_building(site, door_m=3.45 if tagged_door else 4.05)
    assert site.ap_positions_m[0] == pytest.approx([2, 2, 2.8], abs=0.01)


@pytest.mark.parametrize("name", ["a.json", "a.zip"])
def test_openintent_out_and_in(tmp_path, name):
    site = load_scenario("demo").site
    site.save(tmp_path / "site.yaml")
    import_plan(tmp_path / "site.yaml", tmp_path / name)
    again = import_plan(tmp_path / name).site
    assert again.access_points == site.access_points
    assert [(set(each.polygon), each.height_m, each.material) for each in again.floor.obstacles] == [
        (set(each.polygon), each.height_m, each.material) for each in site.floor.obstacles
    ]
    assert len(again.floor.doors) == len(site.floor.doors)
    assert (plan.solid(again.floor) ^ plan.solid(site.floor)).area < 0.1 * plan.solid(site.floor).area


def test_openintent_in_pixels_and_feet(tmp_path):
    sizes = [
        {"width": 1000, "length": 500, "unit": "pixels"},
        {"width": 100, "length": 50, "height": 10, "unit": "feet"},
    ]
    wall = {"wall_type": "Mine", "start_point": {"x": 0, "y": 0}, "end_point": {"x": 500, "y": 0}}
    document = {
        "floorplans": [{"name": "1", "dimensions": sizes, "wall_segments": [wall]}],
        "wall_materials": [
            {"name": "Mine", "itu_material_type": "ITU_BRICK", "rf_properties": {"attenuation_flat": 7}}
        ],
        "accesspoints": [
            {"name": "a", "coordinates": [{"coordinate_xyz": {"x": 100, "y": 200, "unit": "pixels"}}]}
        ],
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    site = import_plan(tmp_path / "a.json").site
    (read,) = site.floor.walls
    assert (read.points[1], read.material, read.loss_db) == ((15.24, 0), "brick", 7)
    assert site.access_points[0].position == (3.048, 6.096, 2.848)


def test_device_lists(tmp_path):
    anchor = {
        "id": "s",
        "position": [3, 4, 2],
        "offset_s": 0.1,
        "aim": [1, 1, 1],
        "sweep": {"start_hz": 21000, "end_hz": 18000},
    }
    site = Site(
        access_points=[{"id": "=a", "position": [1, 2, 2.5], "mac": "02:00:00:00:00:01"}], anchors=[anchor]
    )
    write_table(device_table(site), tmp_path / "a.csv")
    assert import_plan(tmp_path / "a.csv").site.devices == site.devices
    (tmp_path / "mm.csv").write_text("id;x;y\na;1000;2000\nb;11000;7000\n")
    assert import_plan(tmp_path / "mm.csv", units="mm").site.ap_positions_m.tolist() == [
        [1, 2, 2.8],
        [11, 7, 2.8],
    ]
    with pytest.raises(InputError, match=r"outside the building|limit"):
        import_plan(drawings.dxf(tmp_path / "a.dxf"), devices=tmp_path / "mm.csv")


@pytest.mark.parametrize("suffix", ["dxf", "ifc", "geojson", "zip", "stl", "glb", "png", "csv", "dwg", "xyz"])
@pytest.mark.parametrize(
    "content", [b"", b"\x00\xff\x10 nonsense" * 20, b'{"floorplans": [{}]}', b'{"features": [3]}']
)
def test_a_damaged_file_is_refused_by_name(tmp_path, suffix, content):
    (tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"a.{suffix}"):
        import_plan(tmp_path / f"a.{suffix}", tmp_path / "site.yaml", width_m=10)
    assert len(list(tmp_path.iterdir())) == 1


def test_names():
    assert [
        role_of(name)
        for name in ("x$0$A-WALL", "S-STEM-WALL", "A-WALL-IDEN", "A-GLAZ", "ExtWalls", "Outdoor", "S-COLS")
    ] == ["wall", "other", "note", "glass", "wall", None, "column"]
    assert [material_of(name) for name in ("Metal - Stud Layer", "Masonry - Concrete Block")] == [
        "plasterboard",
        "concrete",
    ]


@pytest.mark.parametrize(
    ("name", "size", "doors"),
    [
        ("dxf-bishop-house/floorplan.dxf", (20.22, 14.33), 11),
        ("dxf-barcelona-pavilion/plan.dxf", (50.32, 21.42), 6),
        ("dxf-barcelona-pavilion/pavilion.ifc", (50.32, 21.42), 6),
        ("ifc-duplex/Duplex_A_20110907.ifc", (8.8, 17.8), 14),
        ("geojson-ms-mall/geojson_map.json", (239.8, 176.4), 165),
        ("mesh-inria-musis/INRIA_MUSIS.stl", (5.2, 6.05), 0),
    ],
)
def test_public_plans_have_their_size_and_passable_doors(data, name, size, doors):
    site = import_plan(data / "plans" / name).site
    assert sum(len(floor.doors) for floor in site.floors) >= doors
    for floor in site.floors:
        assert size_m(floor) == pytest.approx(size, abs=0.45, rel=0.005)
        middles = shapely.points(np.reshape([np.mean(door.points, axis=0) for door in floor.doors], (-1, 2)))
        assert (shapely.distance(plan.solid(floor), middles) > 0.25).all()
