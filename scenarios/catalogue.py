"""The bundled scenarios."""

from pathlib import Path

from twin.errors import InputError, suggestion
from twin.io.documents import read_yaml
from twin.io.files import PathLike, write_text

BUNDLED = Path(__file__).parent / "bundled"


def bundled_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def scenario_path(name: PathLike) -> Path:
    if Path(name).is_file():
        return Path(name)
    if str(name).lower() in bundled_scenarios():
        return bundled_scenarios()[str(name).lower()]
    raise InputError(
        f"{name}: no such file or bundled scenario: {suggestion(str(name), bundled_scenarios())}"
    )


def describe_scenarios() -> dict[str, str]:
    """Each bundled scenario's name and description."""
    return {name: read_yaml(path).get("description", "") for name, path in bundled_scenarios().items()}


def copy_scenario(name: str, out: PathLike | None = None) -> Path:
    """Copy a bundled scenario out for editing, comments and all."""
    source = scenario_path(name)
    path = Path(out or source.name)
    if path.exists():
        raise InputError(f"{path}: exists already; choose another name")
    write_text(path, source.read_text(encoding="utf-8"))
    return path
