"""YAML documents, checked against a schema, with errors that name the place."""

import re
from types import NoneType
from typing import Any, get_args

import pydantic
import yaml

from twin.errors import InputError, suggestion
from twin.io.files import PathLike, read_text, write_text

MAX_BYTES = 20_000_000
MAX_NODES = 2_000_000  # counted after aliases expand
MAX_NESTING = 32


class Model(pydantic.BaseModel):
    """An immutable record that refuses unknown keys and suggests the nearest known one."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        tidy = {str(key).strip().lower(): value for key, value in data.items()}
        for key in tidy:
            if key not in known:
                raise ValueError(f"unknown key '{key}': {suggestion(key, known)}")
        # A key with nothing after it means the default, unless null is a value of its own there.
        return {
            key: value
            for key, value in tidy.items()
            if value is not None or NoneType in get_args(known[key].annotation)
        }


class _Loader(yaml.CSafeLoader):
    # YAML 1.1 would read a MAC such as 12:34:56:00:00:01 in base 60, the id 010 as 8, and "no" as false.
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_FLOAT = r"[-+]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?"
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d{0,30})",
    "float": _FLOAT,
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^({_pattern})$"), None)
# So that text such as "1e3" is quoted on the way out.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(f"^({_FLOAT})$"), None)


def _check_size(text: str, source: PathLike) -> None:
    """Walks the parser's events, so that a huge expansion is refused before anything is built."""
    nodes = 0
    open_collections: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_NODES  # an alias to a collection from inside it never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = nodes - start + 1
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if nodes > MAX_NODES:
            raise InputError(f"{source}: over the limit of {MAX_NODES:,} values, with aliases expanded")
        if len(open_collections) > MAX_NESTING:
            raise InputError(f"{source}: nested deeper than the limit of {MAX_NESTING} levels")


def parse_yaml(text: str, source: PathLike) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces where YAML needs plain ones.
    text = (
        re.sub(r"(?m)^[ \xa0]+|[:,-]\xa0", lambda gap: gap[0].replace("\xa0", " "), text)
        if "\xa0" in text
        else text
    )
    try:
        _check_size(text, source)
        data = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        tabs = "; indent with spaces, not tabs" if re.search(r"(?m)^ *\t", text) else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}{tabs}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not valid YAML: {str(error).splitlines()[0]}") from error
    if not isinstance(data, dict):
        raise InputError(f"{source}: expected YAML lines of the form 'key: value'")
    return data


def read_yaml(path: PathLike) -> dict[str, Any]:
    return parse_yaml(read_text(path, MAX_BYTES), path)


def validate[Schema: pydantic.BaseModel](schema: type[Schema], data: Any, source: PathLike) -> Schema:
    try:
        return schema.model_validate(data)
    except pydantic.ValidationError as error:
        raise InputError(f"{source}: {_describe(error)}") from None


def _describe(error: pydantic.ValidationError) -> str:
    first = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    cause = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        cause = "is missing"
    elif first["type"] != "value_error":
        cause += f", not {repr(first['input'])[:60]}"
    return f"{place}: {cause}" if place else cause


def to_yaml(document: pydantic.BaseModel) -> str:
    data = document.model_dump(mode="json", exclude_defaults=True)
    if "format" in type(document).model_fields:
        data = document.model_dump(include={"format"}) | data
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )


def write_yaml(document: pydantic.BaseModel, path: PathLike) -> None:
    write_text(path, to_yaml(document))
