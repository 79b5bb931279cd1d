"""Command lines, split and refused as the firmware's console does."""

import re
from collections.abc import Mapping, Sequence

Options = Mapping[
    str, tuple[str, type | None]
]  # by letter: the long name, and the value's type if it takes one


class UsageError(Exception):
    """The console's reply to a wrong command line."""


def split_words(line: str) -> list[str]:
    words = re.findall(r'"((?:[^"\\]|\\.)*)"?|((?:[^ \\]|\\.)+)', line)
    return [re.sub(r"\\(.)", r"\1", quoted or bare) for quoted, bare in words]


def parse_arguments(
    words: Sequence[str], options: Options, most_plain: int = 0
) -> tuple[dict[str, str], list[str]]:
    """The options by letter, and the other arguments."""
    command, rest, given = words[0], list(words[1:]), {}
    plain: list[str] = []
    letters = {f"-{letter}": letter for letter in options} | {
        f"--{name}": key for key, (name, _) in options.items()
    }
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            if len(plain) == most_plain:
                raise UsageError(f'{command}: unexpected argument "{word}"')
            plain.append(word)
            continue
        flag, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if flag not in letters:
            raise UsageError(f'{command}: invalid option "{flag}"')
        name, kind = options[letters[flag]]
        if kind and not value:
            if not rest:
                raise UsageError(f'{command}: option "{flag}" requires an argument')
            value = rest.pop(0)
        if kind is int and not re.fullmatch(r"[-+]?[0-9]{1,9}", value):
            raise UsageError(f'{command}: invalid argument "{value}" to option -{letters[flag]}|--{name}=<n>')
        given[letters[flag]] = value
    return given, plain
