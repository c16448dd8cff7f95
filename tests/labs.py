"""Experiments for the tests of the likelihood and of fits. One shape of data means one compilation."""

from pathlib import Path

import jaxsim

FIELD = Path(__file__).parent / "field"  # made-up files, in the forms that labs save

TRUTH = jaxsim.PublicGoods(
    agents=4,
    rounds=10,
    prior=(0.5, 1, 0.5, 2, 0.5, 0.5),
    free_riders=0.2,
    cooperators=0.05,
    memory=6,
    tremble=0.2,
    random_types=True,
)
GROUPS = 66


def read(table, endowment=10):
    columns = {"group": "group", "participant": "participant", "round": "round", "amount": "contribution"}
    return jaxsim.read_contributions(table, **columns, endowment=endowment)


def simulated(model=TRUTH, groups=GROUPS, seed=0):
    return read(jaxsim.simulate_contributions(model, groups, seed=seed))


def fraser_nettle(folder):
    return jaxsim.read_contributions(
        folder / "fraser_nettle/contributions.csv",
        group="UniqueGroup",
        participant="Participant.Number",
        round="Round",
        amount="Contribution",
        endowment=20,
        where={"Punishment.Round": "N"},
    )
