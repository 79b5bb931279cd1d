"""The code that a result depends on: digests of it, and a user's own sources for workers that lack them."""

import ast
import functools
import hashlib
import importlib.util
import pickletools
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from estimators.contract import Estimator

_ROOT = Path(__file__).resolve().parents[2]
_OUR_PACKAGES = ("indoortwin", "scenarios", "validation", "estimators", "hardware", "twin")
# What turns settings into metrics. Inputs are known by their content, so their readers are not listed.
_RESULTS_COME_FROM = (
    "twin/**/*.py", "twin/data/*.yaml", "estimators/**/*.py", "scenarios/*.py", "validation/metrics.py",
    "scenarios/sweeps/perturb.py", "scenarios/sweeps/work.py",
)  # fmt: skip
_CLASS_ID = re.compile(rb"\x8c\x20[0-9a-f]{32}")  # cloudpickle draws one in each process


def digest(*parts: object) -> str:
    hasher = hashlib.blake2b(digest_size=12)
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        hasher.update(len(data).to_bytes(8) + data)
    return hasher.hexdigest()


@functools.cache
def our_code_digest() -> str:
    paths = [path for pattern in _RESULTS_COME_FROM for path in _ROOT.glob(pattern)]
    return digest(*sorted(path.read_text(encoding="utf-8") for path in paths))


class Packed(NamedTuple):
    """An estimator's class, ready to travel."""

    pickled: bytes
    sources: dict[str, bytes]  # by path from the import root
    digest: str


def pack(kind: type[Estimator]) -> Packed:
    """A class from a script or a notebook is pickled whole, and any other by name."""
    pickled, package = cloudpickle.dumps(kind), kind.__module__.partition(".")[0]
    if package in _OUR_PACKAGES:
        return Packed(pickled, {}, digest(pickled))
    words = [word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)]
    sources = _own_sources(words)
    installed = [] if sources or package == "__main__" else _installed_sources(package)
    return Packed(pickled, sources, digest(_CLASS_ID.sub(b"", pickled), sorted(sources.items()), *installed))


def _installed_sources(package: str) -> list[bytes]:
    module = sys.modules.get(package)
    paths = [path for folder in getattr(module, "__path__", ()) for path in Path(folder).rglob("*.py")]
    lone = getattr(module, "__file__", None)
    return [path.read_bytes() for path in sorted(paths) or ([Path(lone)] if lone else [])]


def _own_sources(modules: list[str]) -> dict[str, bytes]:
    """These modules and all that they import, as far as they are the user's own and not installed."""
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    roots = [Path(entry) for entry in sys.path if not any(map(Path(entry).is_relative_to, libraries))]
    sources: dict[str, bytes] = {}
    seen, waiting = set(), list(modules)
    while waiting:
        parts = (module := waiting.pop()).split(".")
        if module in seen or len(module) > 200 or not all(map(str.isidentifier, parts)):
            continue
        seen.add(module)
        if parts[0] in (*_OUR_PACKAGES, "__main__") or parts[0] in sys.stdlib_module_names:
            continue
        waiting.append(".".join(parts[:-1]))
        names = ("/".join(parts) + "/__init__.py", "/".join(parts) + ".py")
        for root, name in [(root, name) for root in roots for name in names if (root / name).is_file()][:1]:
            sources[name] = (root / name).read_bytes()
            waiting += _imports(sources[name], ".".join(Path(name).parent.parts))
    return sources


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Imports inside functions count too."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # the estimator reports it, if it ever imports this file
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
