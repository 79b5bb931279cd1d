"""A scenario as plain data for an editor, and back to a scenario or its files."""

from typing import Any

from pydantic import RootModel

from estimators.registry import estimator_names
from scenarios.scenario import Entrant, Scenario
from twin.io.documents import to_yaml, validate
from twin.io.files import PathLike
from twin.site import Site
from twin.world.profiles import Profile, bundled_profiles

Draft = dict[str, Any]
ROAMING_S = 60.0  # how long a walker without a route is simulated for


def scenario_for(site: Site) -> Scenario:
    return Scenario(name=site.name, site=site, duration_s=ROAMING_S)


def names_only_data(entrant: Entrant) -> bool:
    """False if running it would import a module of the file's choice, or might open a file of its choice."""
    known = {name.lower() for name in estimator_names()}
    plain = all(value is None or isinstance(value, int | float) for value in entrant.options.values())
    return ":" not in entrant.name and entrant.name.lower() in known and plain


def draft_of(scenario: Scenario) -> Draft:
    """The site with every default filled in. Elsewhere, what was left unsaid stays so, for a calibration to say."""
    draft = scenario.model_dump(mode="json", exclude_unset=True, exclude={"site"})
    walks = draft.setdefault("walkers", [{}])
    names = {Profile.model_validate(name): name for name in bundled_profiles()}
    for walk, data in zip(scenario.walkers, walks, strict=True):
        if "device" in data and walk.device in names:
            data["device"] = names[walk.device]
    draft["estimators"] = [
        each.model_dump(mode="json", exclude_defaults=True) for each in scenario.estimators
    ]
    site = scenario.site.model_dump(mode="json")
    return {"format": 1, "name": scenario.name, "site": site} | draft


def scenario_of(draft: Draft, source: PathLike) -> tuple[Scenario, list[str]]:
    """Also gives the devices that have left the floor, and whose entries in `reality` went with them."""
    site = validate(Site, draft.get("site"), source)
    present = {each.id for each in site.on_floor(draft.get("floor")).devices}
    reality, gone = dict(draft.get("reality") or {}), set()
    for key in {"moved", "offsets_m"} & reality.keys():
        gone |= reality[key].keys() - present
        reality[key] = {name: value for name, value in reality[key].items() if name in present}
    if "failures" in reality:
        gone |= {each["ap"] for each in reality["failures"]} - present
        reality["failures"] = [each for each in reality["failures"] if each["ap"] in present]
    return validate(
        Scenario, draft | {"site": site} | ({"reality": reality} if gone else {}), source
    ), sorted(gone)


def scenario_text(scenario: Scenario, site_path: str | None = None) -> str:
    """As YAML, with the site in place or as a path from the file's folder."""
    site = site_path or scenario.site.model_dump(mode="json", exclude_defaults=True)
    return to_yaml(RootModel[Draft](draft_of(scenario) | {"site": site}))
