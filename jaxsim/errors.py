"""The error that every layer raises for input it cannot use."""

import difflib
from collections.abc import Iterable

MOST_LISTED = 12


class InputError(ValueError):
    """A value, name or file that jaxsim refuses. The message is one line and names the cause."""


class JaxsimWarning(UserWarning):
    """Something about a result that its user should know."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Build the error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f"did you mean {by_lower_case[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def listing(names: Iterable[str], near: str = "") -> str:
    """At most a dozen names for a message, with those most like `near` first.

    >>> listing(["team", "person", "Gave"], near="give")
    'Gave, team, person'
    """

    def distance(name: str) -> float:
        return -difflib.SequenceMatcher(None, near.lower(), name.lower()).ratio()

    ordered = sorted((" ".join(name.split())[:80] for name in names), key=distance)
    others = len(ordered) - MOST_LISTED
    return ", ".join(ordered[:MOST_LISTED]) + f" and {others:,} more" * (others > 0)
