from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import yaml

import indoortwin
from benchmarks.rooms import even_anchors, room_site
from estimators.vision.informed import Mapse
from twin.materials import materials
from twin.vision.photos import Pose, read_photo
from twin.vision.render import Stage
from twin.vision.textures import texture

# Model-labelled places in the lecture room. The first of each material is marked, and the rest are judged.
PLACES = {
    "wood": [(200, 150), (60, 80), (380, 100), (100, 340), (350, 280)],  # the chalkboard
    "plasterboard": [(330, 470), (70, 560), (250, 520), (520, 250), (1230, 250), (1200, 520)],
    "glass": [(1060, 100), (740, 60), (700, 160), (1060, 290), (720, 270)],
    "metal": [(850, 450), (700, 420), (1030, 490)],  # the radiator
    "linoleum": [(600, 660), (200, 880), (620, 900), (400, 720), (830, 900), (620, 580)],
}
TWO = [{"material": "wood", "at": [10, 10]}, {"material": "glass", "at": [50, 40]}]


def test_one_mark_for_each_material_labels_a_real_photo(data, backbone):
    marks = [
        {"material": name, "box": [x - 30, y - 30, x + 30, y + 30]} for name, ((x, y), *_) in PLACES.items()
    ]
    labelled = indoortwin.label_photo(data / "photos" / "lecture-room.jpg", {"marks": marks})
    right = [labelled.material_at(*place) == name for name, places in PLACES.items() for place in places[1:]]
    assert len(right) == 20 and sum(right) >= 17


def test_a_photo_corrects_the_plans_materials(cli, backbone):
    planned, camera = (
        room_site(anchors=even_anchors()),
        {"position": [4, 3, 1.5], "aim": [4, 10, 1], "fov_deg": 70},
    )
    walls = tuple(wall.model_copy(update={"material": "brick"}) for wall in planned.floor.walls)
    built, rng = (
        planned.floor.model_copy(
            update={"walls": walls, "floor_material": "carpet", "ceiling_material": "metal"}
        ),
        np.random.default_rng(0),
    )
    drawn = Stage(built, {name: texture(name, rng) for name in materials()}).draw(
        Pose(**camera).view(400, 200)
    )
    PIL.Image.fromarray((255 * drawn.colour).astype(np.uint8)).save("room.png")
    marks = [{"material": name, "at": [200, y]} for name, y in (("metal", 6), ("Brick", 80), ("carpet", 170))]
    Path("marks.yaml").write_text(yaml.safe_dump({"marks": marks, "camera": camera}))
    planned.save("site.yaml")
    assert cli("label", "room.png", "--marks", "marks.yaml", "--site", "site.yaml", "--out", "out").code == 0
    assert PIL.Image.open("out/labels.png").size == (400, 200)
    planes = pd.read_csv("out/scenes.csv").query("kind == 'plane' and anchor == 'a0'")
    assert set(planes.query("normal_y < -0.9")["material"]) == {"brick"}
    assert set(planes.query("normal_z > 0.9")["material"]) == {"carpet"}
    assert set(planes.query("normal_y > 0.9")["material"]) == {"concrete"}  # behind the camera
    Mapse(planned, scenes="out/scenes.csv")


def test_a_photo_is_turned_as_its_tag_says(tmp_path):
    picture, tags = np.zeros((40, 80), np.uint8), PIL.Image.Exif()
    picture[:, :40], tags[0x0112] = 255, 6
    PIL.Image.fromarray(picture).save(tmp_path / "side.jpg", exif=tags)
    photo = read_photo(tmp_path / "side.jpg")
    assert photo.size == (40, 80) and photo.colour[:100].mean() > 0.9 and photo.colour[-100:].mean() < 0.1


@pytest.mark.parametrize(
    ("photo", "marks", "more", "words"),
    [
        ("marks.yaml", TWO, [], "marks.yaml: cannot be read as a JPEG"),
        ("cut.png", TWO, [], "cut.png: cannot be read"),
        ("room.png", TWO[:1], [], "at least two different materials"),
        ("room.png", [*TWO, {"material": "glas", "at": [1, 1]}], [], "did you mean 'glass'"),
        ("room.png", [*TWO, {"material": "other", "at": [900, 1]}], [], "marks[2]: lies outside the photo"),
        ("room.png", [mark | {"at": [0.5, 0.2]} for mark in TWO], [], "give pixels"),
        ("room.png", TWO, ["--site", "site.yaml"], "camera is missing"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, photo, marks, more, words):
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)).save("room.png")
    Path("cut.png").write_bytes(Path("room.png").read_bytes()[:3000])
    Path("marks.yaml").write_text(yaml.safe_dump({"marks": marks}))
    room_site().save("site.yaml")
    outcome = cli("label", photo, "--marks", "marks.yaml", "--out", "out", *more)
    assert outcome.code == 2 and words in " ".join(outcome.err.split()) and not Path("out").exists()
