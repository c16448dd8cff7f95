"""Fast sweeps of two models of human cooperation, on JAX.

Names load on first use, so that `jaxsim --help` does not wait for JAX, nor a user of `step` for xarray.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_HOMES = {
    "Contributions": "experiments",
    "Dictator": "models.dictator",
    "DictatorFit": "fitting",
    "DictatorInfo": "models.dictator",
    "DictatorState": "models.dictator",
    "Donations": "experiments",
    "Fit": "fitting",
    "InputError": "errors",
    "JaxsimWarning": "errors",
    "Model": "models.base",
    "Network": "population.network",
    "PAPER_GRID": "models.dictator",
    "PublicGoods": "models.public_goods",
    "PublicGoodsFit": "fitting",
    "PublicGoodsInfo": "models.public_goods",
    "PublicGoodsState": "models.public_goods",
    "SaveError": "sweeps.files",
    "Status": "sweeps.store.marks",
    "cluster": "analysis.clusters",
    "earnings": "analysis.payoffs",
    "fit": "fitting",
    "latin_hypercube": "sweeps.samples",
    "load": "sweeps.files",
    "log_likelihood": "fitting.public_goods.likelihood",
    "parameter": "models.parameters",
    "read_contributions": "experiments",
    "read_donations": "experiments",
    "replay": "sweeps.replaying",
    "result": "models.results",
    "run_key": "engine",
    "save": "sweeps.files",
    "sensitivity": "analysis.sobol_indices",
    "simulate_contributions": "experiments.simulated",
    "sobol": "sweeps.samples",
    "status": "sweeps.store.reading",
    "summarise": "sweeps.summaries",
    "sweep": "sweeps.api",
}
_MODULES = ("draws", "plot", "population", "variants")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from jaxsim.analysis.clusters import cluster as cluster
    from jaxsim.analysis.payoffs import earnings as earnings
    from jaxsim.analysis.sobol_indices import sensitivity as sensitivity
    from jaxsim.engine import run_key as run_key
    from jaxsim.errors import InputError as InputError
    from jaxsim.errors import JaxsimWarning as JaxsimWarning
    from jaxsim.experiments import Contributions as Contributions
    from jaxsim.experiments import Donations as Donations
    from jaxsim.experiments import read_contributions as read_contributions
    from jaxsim.experiments import read_donations as read_donations
    from jaxsim.experiments.simulated import simulate_contributions as simulate_contributions
    from jaxsim.fitting import DictatorFit as DictatorFit
    from jaxsim.fitting import Fit as Fit
    from jaxsim.fitting import PublicGoodsFit as PublicGoodsFit
    from jaxsim.fitting import fit as fit
    from jaxsim.fitting.public_goods.likelihood import log_likelihood as log_likelihood
    from jaxsim.models.base import Model as Model
    from jaxsim.models.dictator import PAPER_GRID as PAPER_GRID
    from jaxsim.models.dictator import Dictator as Dictator
    from jaxsim.models.dictator import DictatorInfo as DictatorInfo
    from jaxsim.models.dictator import DictatorState as DictatorState
    from jaxsim.models.parameters import parameter as parameter
    from jaxsim.models.public_goods import PublicGoods as PublicGoods
    from jaxsim.models.public_goods import PublicGoodsInfo as PublicGoodsInfo
    from jaxsim.models.public_goods import PublicGoodsState as PublicGoodsState
    from jaxsim.models.results import result as result
    from jaxsim.population.network import Network as Network
    from jaxsim.sweeps.api import sweep as sweep
    from jaxsim.sweeps.files import SaveError as SaveError
    from jaxsim.sweeps.files import load as load
    from jaxsim.sweeps.files import save as save
    from jaxsim.sweeps.replaying import replay as replay
    from jaxsim.sweeps.samples import latin_hypercube as latin_hypercube
    from jaxsim.sweeps.samples import sobol as sobol
    from jaxsim.sweeps.store.marks import Status as Status
    from jaxsim.sweeps.store.reading import status as status
    from jaxsim.sweeps.summaries import summarise as summarise


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"jaxsim.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxsim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
