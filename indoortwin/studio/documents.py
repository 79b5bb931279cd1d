"""Opening, keeping and saving what the page edits."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from indoortwin.studio.folder import YAML, Folder
from scenarios.catalogue import bundled_scenarios
from scenarios.drafts import draft_of, scenario_for, scenario_of, scenario_text
from scenarios.inputs import load_site
from scenarios.planning.importing import import_plan
from scenarios.scenario import Scenario, file_stem, load_scenario
from twin.errors import InputError
from twin.io.documents import Model, read_yaml, to_yaml
from twin.io.files import staged_file, write_text
from twin.site import Floor, Point2, Site, Wall

_NEW_ROOM = Wall(points=((0, 0), (20, 0), (20, 12), (0, 12), (0, 0)), material="concrete", thickness_m=0.25)
PictureFile = Annotated[str, Field(pattern=r"^[0-9a-f]+\.png$")]


class Picture(Model):
    """A plan image under the drawing. A site file has no place for one, so it is kept beside the drafts."""

    file: PictureFile
    width_m: float = Field(gt=0)
    origin_m: Point2 = (0.0, 0.0)


class Kept(Model):
    """What outlasts a reload and a restart."""

    source: str
    files: dict[str, str] = Field(default_factory=dict)
    picture: Picture | None = None
    draft: dict[str, Any] | None = None


@dataclass
class Document:
    source: str  # "file:PATH", "bundled:NAME", "upload:NAME" or "new:NAME"
    scenario: Scenario
    saved: Scenario | None  # as its source has it, if that can be opened again
    files: dict[str, str] = field(
        default_factory=dict
    )  # the names to offer for saving the site and the scenario
    picture: Picture | None = None

    @property
    def unsaved(self) -> bool:
        return self.scenario != self.saved


def fresh_names(name: str) -> dict[str, str]:
    return {"site": f"{file_stem(name)}-site.yaml", "scenario": f"{file_stem(name)}.yaml"}


def named_sites(path: Path) -> list[Any]:
    """What a YAML file gives as its `site`, in any spelling. A site file gives none."""
    return [value for key, value in read_yaml(path).items() if str(key).strip().lower() == "site"]


def _read_file(folder: Folder, name: str) -> tuple[Scenario, dict[str, str]]:
    path = folder.path(name)
    if path.suffix.lower() not in YAML:
        site = load_site(folder.recording(name)) if path.is_dir() else import_plan(path).site
        return scenario_for(site), fresh_names(path.stem)
    if not (sites := named_sites(path)):
        return scenario_for(load_site(path)), {
            "site": name,
            "scenario": f"{name.removesuffix(path.suffix)}-walk.yaml",
        }
    here = folder.name(path.parent)
    linked = [folder.name(folder.path(Path(here, site))) for site in sites if isinstance(site, str)]
    return load_scenario(path), {"site": linked[-1] if linked else "", "scenario": name}


def _read(folder: Folder, source: str) -> Document | None:
    kind, _, name = source.partition(":")
    if kind == "file":
        scenario, files = _read_file(folder, name)
    elif kind == "bundled" and name in bundled_scenarios():
        scenario, files = load_scenario(bundled_scenarios()[name]), fresh_names(name)
    elif kind == "new":
        scenario, files = (
            scenario_for(Site(name=name, floors=(Floor(walls=(_NEW_ROOM,)),))),
            fresh_names(name),
        )
    else:
        return None
    return Document(source, scenario, scenario, files)


def _kept(path: Path) -> Kept | None:
    try:
        return Kept.model_validate_json(path.read_bytes())
    except FileNotFoundError, ValidationError:
        return None


def open_document(folder: Folder, source: str) -> Document:
    """With the unsaved work and the picture that were kept for it, even if its file has since gone."""
    path = folder.own_for(source, ".json")
    kept = _kept(path) or Kept(source=source)
    try:
        document = _read(folder, source)
    except InputError:
        if not kept.draft:
            raise
        document = None
    if kept.draft:
        scenario = scenario_of(kept.draft, f"{path} (the unsaved work on {source})")[0]
        document = Document(source, scenario, document.saved if document else None, kept.files)
    if document is None:
        raise InputError(f"{source}: nothing of that name to open")
    return replace(document, picture=kept.picture)


def forget(folder: Folder, source: str) -> None:
    folder.own_for(source, ".json").unlink(missing_ok=True)
    with suppress(OSError):  # it goes with the last draft
        folder.own().rmdir()


def keep(folder: Folder, document: Document) -> None:
    """Each source has a draft of its own, so opening another loses nothing."""
    if not (document.unsaved or document.picture):
        forget(folder, document.source)
        return
    draft = draft_of(document.scenario) if document.unsaved else None
    kept = Kept(source=document.source, files=document.files, picture=document.picture, draft=draft)
    write_text(folder.own_for(document.source, ".json"), kept.model_dump_json())


def unsaved_sources(folder: Folder) -> list[str]:
    kept = (_kept(folder.own(path.name)) for path in folder.own().glob("*.json"))
    return sorted(each.source for each in kept if each and each.draft)


def targets(folder: Folder, names: dict[str, str]) -> dict[str, Path]:
    """Where the site and the scenario would go. One with no name is not written."""
    paths = {}
    for kind, name in names.items():
        if name := name.strip():
            path = folder.new_name(name if Path(name).suffix.lower() in YAML else f"{name}.yaml")
            if path.suffix.lower() not in YAML:
                raise InputError(f"{name}: is a link to a file that is not YAML")
            paths[kind] = path
    if not paths or len({str(path).lower() for path in paths.values()}) < len(paths):
        raise InputError("give the site or the scenario a name, and not the same one")
    return paths


def save(folder: Folder, document: Document, paths: dict[str, Path]) -> Document:
    """Saved together, the scenario names the site's file, so that there is one copy to edit."""
    scenario, texts = document.scenario, {}
    if "site" in paths:
        texts[paths["site"]] = to_yaml(scenario.site)
    if "scenario" in paths:
        link = Path(os.path.relpath(paths["site"], paths["scenario"].parent)).as_posix() if texts else None
        texts[paths["scenario"]] = scenario_text(scenario, link)
    with ExitStack() as staged:
        for path, text in texts.items():
            staged.enter_context(staged_file(path)).write_text(text, encoding="utf-8")
    source = f"file:{folder.name(paths.get('scenario') or paths['site'])}"
    saved = _read(folder, source)
    assert saved is not None
    if "scenario" not in paths:  # the name and the time to roam for are not worth calling unsaved
        untouched = scenario == scenario_for(scenario.site).model_copy(update={"name": scenario.name})
        saved.scenario = saved.scenario if untouched else scenario
    saved.picture = document.picture
    forget(folder, document.source)
    keep(folder, saved)
    return saved
