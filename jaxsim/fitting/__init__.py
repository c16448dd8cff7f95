"""`fit`: estimate a model's fields from an experiment."""

from collections.abc import Collection, Mapping
from typing import Any

from jaxsim.checks import check_seed
from jaxsim.errors import InputError
from jaxsim.experiments import Contributions, Donations
from jaxsim.fitting.dictator import DictatorFit, fit_dictator
from jaxsim.fitting.public_goods import PublicGoodsFit, fit_public_goods
from jaxsim.models.base import Model
from jaxsim.models.dictator import Dictator
from jaxsim.models.public_goods import PublicGoods

__all__ = ["DictatorFit", "PublicGoodsFit", "fit"]


def fit(
    model: Model,
    data: Contributions | Donations,
    *,
    fixed: Collection[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    draws: int | None = None,
    runs: int | None = None,
    compare: bool = True,
    seed: int = 0,
    progress: bool | None = None,
) -> Any:
    """Fit public goods by maximum likelihood, or the dictator game by approximate Bayesian computation.

    By default the free fields are `prior`, `free_riders`, `cooperators`, `memory` and `tremble`, or the
    four W and `free_riders`. The result is a `PublicGoodsFit` or a `DictatorFit`; print it.

    Args:
        model: gives the value of each field that is not free.
        data: from `read_contributions` or `read_donations`.
        fixed: those of the default free fields to hold at the model's values.
        bounds: dictator only: the fields to free instead, each with the range of its uniform prior.
        draws: bootstrap draws (400; 0 for no intervals), or posterior draws (1 in 500 runs, at least 50).
        runs: dictator only: runs to simulate (100,000).
        compare: public goods only: also score the paper's presets and the rivals without herding.
        seed: for all that is random in the fit.
        progress: show a bar. By default a slow fit shows one in a terminal or notebook.
    """
    fixed = [fixed] if isinstance(fixed, str) else list(fixed)
    if isinstance(model, PublicGoods):
        if bounds is not None or runs is not None:
            raise InputError(
                "bounds and runs are for the dictator model; hold a public goods field with fixed"
            )
        return fit_public_goods(model, data, fixed, draws, compare, check_seed(seed), progress)
    if isinstance(model, Dictator):
        return fit_dictator(model, data, fixed, bounds, draws, runs, check_seed(seed), progress)
    raise InputError(f"fit needs a model such as jaxsim.PublicGoods() or jaxsim.Dictator(); got {model!r}")
