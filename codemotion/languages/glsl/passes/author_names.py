"""The variables and helper functions that values came from, for new code to use again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from codemotion.ir.graph import Node, Values


@dataclass
class AuthorNames:
    variables: list[tuple[str, Values]] = field(default_factory=list)  # with each value they take
    calls: list["HelperCall"] = field(default_factory=list)  # in the order in which they return

    def translated(self, function: Callable[[Node], Node | None]) -> "AuthorNames":
        """Without the values for which it gives None."""
        named = ((name, tuple(filter(None, map(function, each)))) for name, each in self.variables)
        calls = []
        for helper, arguments, result in self.calls:
            vectors = [result, *arguments]
            new = [tuple(filter(None, map(function, each))) for each in vectors]
            if list(map(len, new)) == list(map(len, vectors)):
                calls.append(HelperCall(helper, new[1:], new[0]))
        return AuthorNames([each for each in dict.fromkeys(named) if each[1]], calls)


@dataclass(frozen=True, eq=False)
class Helper:
    """A function of float vectors that has no effect, as a formula of its parameters."""

    name: str
    type: str
    parameters: Sequence[tuple[str, Values]]
    result: Values
    names: AuthorNames


class HelperCall(NamedTuple):
    helper: Helper
    arguments: Sequence[Values]
    result: Values
