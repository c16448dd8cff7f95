"""How often the 95% intervals of `jaxsim.fit` hold the true values, over many simulated experiments.

python benchmarks/coverage.py [--experiments 200] [CASE ...]
"""

import argparse
import dataclasses

import numpy as np
import pandas as pd

import jaxsim
from jaxsim.fitting.public_goods.coordinates import values_of

LAB = jaxsim.PublicGoods(
    agents=4,
    rounds=10,
    prior=(0.5, 1, 0.5, 2, 0.5, 0.5),
    free_riders=0.2,
    cooperators=0.05,
    memory=6,
    tremble=0.2,
    random_types=True,
)
PUBLIC_GOODS = {  # the true model, and the number of groups
    "lab": (LAB, 60),
    "bounds": (dataclasses.replace(LAB, prior=(0, 1, 0.5, 2, 0.5, 0.5), cooperators=0, memory=np.inf), 60),
    "small": (LAB, 15),
    "few": (dataclasses.replace(LAB, agents=50), 4),
    "one": (dataclasses.replace(LAB, agents=100, rounds=14), 1),
    "large": (LAB, 600),
}


def public_goods(case: str, seed: int) -> pd.Series:
    model, groups = PUBLIC_GOODS[case]
    lab = jaxsim.simulate_contributions(model, groups, seed=seed)
    data = jaxsim.read_contributions(
        lab, group="group", participant="participant", round="round", amount="contribution", endowment=10
    )
    found = jaxsim.fit(jaxsim.PublicGoods(), data, compare=False, seed=seed, progress=False).estimates
    return (found.low <= values_of(model)) & (values_of(model) <= found.high)


def dictator(seed: int) -> pd.Series:
    """The truth is drawn from the prior, as a posterior's promise of 95% assumes."""
    random = np.random.default_rng([1, seed])
    truth = pd.Series(random.random(5), [*jaxsim.PAPER_GRID, "free_riders"])
    gifts = jaxsim.sweep(jaxsim.Dictator(**truth), seed=seed, record=["donation"]).donation.values.ravel()
    lab = pd.DataFrame({"gift": np.floor(10 * random.choice(gifts, 300) + 0.5)})
    data = jaxsim.read_donations(lab, amount="gift", endowment=10)
    fit = jaxsim.fit(jaxsim.Dictator(), data, runs=10_000, seed=seed, progress=False)
    held = (fit.estimates.low <= truth) & (truth <= fit.estimates.high)
    return pd.concat([held, pd.Series({"no misfit": not fit.misfit})])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(PUBLIC_GOODS)} or dictator")
    parser.add_argument("--experiments", type=int, default=200)
    arguments = parser.parse_args()
    for case in arguments.cases or [*PUBLIC_GOODS, "dictator"]:
        seeds = range(arguments.experiments)
        held = pd.DataFrame(
            [dictator(seed) if case == "dictator" else public_goods(case, seed) for seed in seeds]
        )
        error = np.sqrt(0.95 * 0.05 / len(held))
        print(f"{case}: {len(held)} experiments, standard error {error:.3f}")
        print(held.mean().round(3).to_frame().T.to_string(index=False), flush=True)
