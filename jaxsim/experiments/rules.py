"""Which changes to the public goods model still say what each person chooses."""

from typing import Any

from jaxsim.errors import InputError
from jaxsim.models.public_goods import PublicGoods

FOLLOWED = ("type_shares", "choice_probabilities", "learn")


def require_followed_rules(model: Any, purpose: str) -> None:
    """Under these rules, people keep their type, see their whole group and choose by one shared belief."""
    name = type(model).__name__
    if not isinstance(model, PublicGoods):
        raise InputError(f"{purpose} needs a model such as jaxsim.PublicGoods(); got {name}")
    if others := sorted(model.changed_rules(PublicGoods) - set(FOLLOWED)):
        raise InputError(
            f"{name} replaces {' and '.join(others)}, from which {purpose} cannot tell each person's chance "
            f"of each choice; it follows changes to {', '.join(FOLLOWED)} only"
        )
