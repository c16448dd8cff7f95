import numpy as np
import pytest
from labs import TRUTH

import jaxsim


@pytest.fixture(scope="module")
def runs():
    return jaxsim.sweep(TRUTH, replications=66, record=["counts_by_type"])


def test_earnings_are_those_of_each_person(runs):
    people = jaxsim.simulate_contributions(TRUTH, 66)
    pot = people.groupby(["group", "round"]).contribution.transform("sum")
    expected = (12 - people.contribution + 0.4 * pot).groupby(people.type, observed=True).mean()
    earned = jaxsim.earnings(runs, 0.4, endowment=12)
    np.testing.assert_allclose(earned.weighted(earned.members).mean(["replication", "round"]), expected)
    assert (earned.isnull() == (earned.members == 0)).all()


def test_several_returns_add_a_dimension(runs):
    np.testing.assert_array_equal(jaxsim.earnings(runs, [0.3, 0.5]).sel(mpcr=0.5), jaxsim.earnings(runs, 0.5))


def test_refusals(runs):
    with pytest.raises(jaxsim.InputError, match="a summary does not keep"):
        jaxsim.earnings(jaxsim.summarise(runs).sel(statistic="mean"), 0.4)
    with pytest.raises(jaxsim.InputError, match="all the types"):
        jaxsim.earnings(runs.sel(type=["bayesian"]), 0.4)
    with pytest.raises(jaxsim.InputError, match="counts_by_type"):
        jaxsim.earnings(runs.drop_vars("counts_by_type"), 0.4)
    with pytest.raises(jaxsim.InputError, match="mpcr must be"):
        jaxsim.earnings(runs, -1)
    with pytest.raises(jaxsim.InputError, match="at least the highest level"):
        jaxsim.earnings(runs, 0.4, endowment=5)
