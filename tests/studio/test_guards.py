"""Who may talk to the studio, and what it may touch."""

import io
import json
import textwrap

import pytest
import trimesh
from PIL import Image

import indoortwin
from indoortwin.studio.guard import MAX_BODY_BYTES


def scenario_text(folder, more):
    return f"site:\n{textwrap.indent((folder / 'shop.yaml').read_text(), '  ')}duration_s: 5\n{more}\n"


@pytest.fixture
def outside(folder):
    """A good site, beside the studio's folder."""
    (folder.parent / "private.yaml").write_text((folder / "shop.yaml").read_text())
    return folder.parent / "private.yaml"


@pytest.fixture
def planted(folder, monkeypatch):
    """A module that leaves a mark if it is imported."""
    (folder / "planted.py").write_text(f"open({str(folder / 'mark')!r}, 'w').close()")
    monkeypatch.syspath_prepend(folder)
    yield
    assert not (folder / "mark").exists()


def test_only_its_own_page_is_answered(studio):
    port = studio.server.port
    for host in (f"127.0.0.1:{port}", f"localhost:{port}"):
        assert studio.request("/api/state", host=host, origin=f"http://{host}").status == 200
    for headers in (
        {"host": f"other.invalid:{port}"},
        {"host": f"other.invalid:{port}", "origin": f"http://other.invalid:{port}"},
        {"host": f"localhost.other.invalid:{port}"},
        {"origin": "http://other.invalid"},
        {"origin": f"http://127.0.0.1:{port + 1}"},
        {"origin": "null"},
    ):
        assert studio.request("/api/state", **headers).status == 403
        assert studio.request("/", method="GET", **headers).status == 403
    for key in ("", studio.server.key[:-1], "é"):
        assert studio.request("/api/state", x_key=key).status == 403


def test_the_page_may_load_nothing_else_and_not_be_framed(studio):
    page = studio.request("/", method="GET", x_key="")
    assert page.status == 200 and studio.server.key.encode() not in page.body
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(
        page.headers["content-security-policy"].split("; ")
    )
    for path in ("/../server.py", "/%2e%2e/server.py", "/shop.yaml"):
        assert studio.request(path, method="GET").status == 404


def test_bad_calls_get_a_message(studio):
    assert studio.request("/api/_show").status == 404
    for body in ("{", "[]", '{"source": 1}', '{"source": "new:a", "more": 1}', '{"source": "bundled:../x"}'):
        answer = studio.request("/api/open", body)
        assert answer.status == 400 and json.loads(answer.body)["error"]


def test_an_upload_over_the_limit_is_refused_unread(studio):
    answer = studio.request("/api/upload?name=big.dxf", content_length=str(MAX_BODY_BYTES + 1))
    assert (answer.status, json.loads(answer.body)) == (413, {"error": "over the limit of 50 MB"})
    assert studio.request("/api/upload?name=big.dxf", transfer_encoding="chunked").status == 411


def test_nothing_outside_the_folder_is_read(studio, folder, outside):
    (folder / "link.yaml").symlink_to(outside)
    (folder / "walk.yaml").write_text("site: ../private.yaml")
    (folder / "twice.yaml").write_text("Site: ../private.yaml\n' site': {}")
    (folder / "capture").mkdir()
    (folder / "capture" / "manifest.yaml").write_text("format: 1")
    (folder / "capture" / "site.yaml").symlink_to(outside)
    for name in ("../private.yaml", str(outside), "link.yaml", "walk.yaml", "twice.yaml", "capture"):
        assert "outside the studio's folder" in studio("open", source=f"file:{name}")["error"]
    for call in ("play", "watch"):
        for name in ("../private.yaml", "capture", "capture/manifest.yaml"):
            assert "outside the studio's folder" in studio(call, name=name)["error"]
    assert "error" in studio("picture", file="../shop.yaml")
    assert "error" in studio("optimise", goal={"aps": 5, "mounts": str(outside)})
    assert "link.yaml" not in studio("files")["documents"]


def test_nothing_outside_the_folder_is_written(studio, folder, outside):
    (folder / "link.yaml").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    before = outside.stat().st_mtime_ns
    for name in ("../new.yaml", str(outside), "link.yaml", "up/new.yaml", ".git/config.yaml", "a\0b"):
        assert "error" in studio.save(site=name, overwrite=[name])
        assert "error" in studio("record", name=name, microphone=True)
    studio.upload("../../new.yaml", outside.read_bytes())
    assert sorted(path.name for path in folder.parent.iterdir()) == ["private.yaml", "work"]
    assert outside.stat().st_mtime_ns == before


def test_a_site_outside_the_chosen_folder_is_refused_at_the_start(cli, folder, outside):
    outcome = cli("studio", outside, "--folder", folder)
    assert outcome.code == 2 and "outside the studio's folder" in outcome.err


def test_a_port_in_use_is_named(cli, studio):
    outcome = cli("studio", "--port", studio.server.port)
    assert outcome.code == 2 and f"--port {studio.server.port}" in outcome.err


def test_only_listed_serial_ports_are_opened(studio):
    assert "not one of this computer's serial ports" in studio("record", name="new", port="loop://")["error"]


def test_an_upload_cannot_name_code(studio, folder, planted):
    listed = "estimators: [huber, 'planted:Estimator', {name: semantic, options: {model: planted.py}}]"
    opened = studio.upload("walk.yaml", scenario_text(folder, listed).encode())
    assert opened["entrants"] == [{"title": "huber", "allowed": True}] and len(opened["notes"]) == 2
    studio.save(scenario="walk.yaml")
    assert list(indoortwin.run(folder / "walk.yaml").tracks) == ["huber"]
    assert "not valid YAML" in studio.upload("tag.yaml", b"name: !!python/module:planted ''")["error"]
    assert "names code" in studio.edit(lambda draft: draft["estimators"].append("planted:Estimator"))["error"]


def test_code_that_a_file_in_the_folder_names_is_kept_but_never_run(studio, folder, planted):
    (folder / "own.yaml").write_text(scenario_text(folder, "estimators: ['planted:Estimator']"))
    assert studio("open", source="file:own.yaml")["entrants"] == [
        {"title": "planted:Estimator", "allowed": False}
    ]
    assert "error" in studio("simulate", estimators=["planted:Estimator"])
    studio.edit(lambda draft: draft.update(seed=3))
    studio.save(scenario="copy.yaml")
    assert indoortwin.load_scenario(folder / "copy.yaml").estimators[0].name == "planted:Estimator"


def test_an_upload_cannot_name_another_file(studio, folder, outside):
    assert "names another file" in studio.upload("walk.yaml", f"site: {outside}".encode())["error"]
    files = trimesh.creation.box((8, 6, 3)).export(file_type="gltf", merge_buffers=True)
    model = json.loads(files["model.gltf"])
    (folder.parent / "private.bin").write_bytes(files[model["buffers"][0]["uri"]])
    for uri in ("../../../private.bin", str(folder.parent / "private.bin")):
        model["buffers"][0]["uri"] = uri
        assert "error" in studio.upload("room.gltf", json.dumps(model).encode())


def test_a_picture_is_served_only_as_drawn_anew(studio):
    file = io.BytesIO()
    Image.new("RGB", (40, 20)).save(file, "PNG")
    opened = studio.upload("plan.png", file.getvalue() + b"<script>", width_m=20, use="trace")
    served = studio.request("/api/picture", json.dumps({"file": opened["picture"]["file"]}))
    assert served.headers["content-type"] == "image/png" and b"<script>" not in served.body
    assert "not a picture" in studio.upload("plan.png", b"<svg/>", width_m=20)["error"]
