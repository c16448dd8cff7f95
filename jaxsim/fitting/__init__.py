"""`fit`: estimate a model's fields from an experiment."""

from collections.abc import Collection, Mapping
from typing import TypedDict, Unpack, overload

from jaxsim.checks import check_seed
from jaxsim.errors import InputError
from jaxsim.experiments import Contributions, Donations
from jaxsim.fitting.dictator import DictatorFit, fit_dictator
from jaxsim.fitting.fields import Bounds
from jaxsim.fitting.public_goods import PublicGoodsFit, fit_public_goods
from jaxsim.fitting.result import Fit
from jaxsim.models.dictator import Dictator
from jaxsim.models.public_goods import PublicGoods

__all__ = ["DictatorFit", "Fit", "PublicGoodsFit", "fit"]


class _Options(TypedDict, total=False):
    fixed: Collection[str]
    bounds: Bounds | None
    draws: int | None
    runs: int | None
    compare: bool | None
    seed: int
    progress: bool | None


@overload
def fit(
    model: PublicGoods, data: Contributions | Donations, **options: Unpack[_Options]
) -> PublicGoodsFit: ...
@overload
def fit(model: Dictator, data: Contributions | Donations, **options: Unpack[_Options]) -> DictatorFit: ...
def fit(
    model: PublicGoods | Dictator,
    data: Contributions | Donations,
    *,
    fixed: Collection[str] = (),
    bounds: Bounds | None = None,
    draws: int | None = None,
    runs: int | None = None,
    compare: bool | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Fit:
    """Fit public goods by maximum likelihood, or the dictator game by approximate Bayesian computation.

    By default the free fields are `prior`, `free_riders`, `cooperators`, `memory` and `tremble`, or the
    four W and `free_riders`. The result is a `PublicGoodsFit` or a `DictatorFit`; print it.

    Args:
        model: gives the value of each field that is not free. A subclass is fitted by its own rules.
        data: from `read_contributions` or `read_donations`.
        fixed: those of the free fields to hold at the model's values.
        bounds: a range for each of some fields. Dictator: the fields to free instead, with a uniform prior.
            Public goods: a subclass's own fields to free as well.
        draws: bootstrap draws (400; 0 for no intervals), or posterior draws (1 in 500 runs, at least 50).
        runs: dictator only: runs to simulate (100,000).
        compare: public goods only: False skips the paper's presets and the rivals without herding.
        seed: for all that is random in the fit.
        progress: show a bar. By default a slow fit shows one in a terminal or notebook.
    """
    fixed, seed = [fixed] if isinstance(fixed, str) else list(fixed), check_seed(seed)
    if not isinstance(bounds, Mapping | None):
        raise InputError(f"bounds must be a dict from field to (low, high); got {bounds!r}")
    if isinstance(model, PublicGoods):
        if runs is not None:
            raise InputError("runs is for the dictator model; a public goods fit simulates no runs")
        compare = True if compare is None else compare
        return fit_public_goods(model, data, fixed, bounds or {}, draws, compare, seed, progress)
    if isinstance(model, Dictator):
        if compare is not None:
            raise InputError("compare is for the public goods model; a dictator fit has no rivals")
        return fit_dictator(model, data, fixed, bounds, draws, runs, seed, progress)
    raise InputError(f"fit needs a model such as jaxsim.PublicGoods() or jaxsim.Dictator(); got {model!r}")
