from dataclasses import replace

import jax
import labs
import numpy as np
import pandas as pd
import pytest
from checks import ERRORS, assert_mean
from labs import TRUTH
from midway import rounded_up, with_midway_amounts
from scipy import optimize, special

import jaxsim
from jaxsim import InputError, PublicGoods
from jaxsim.fitting.public_goods import rivals, search
from jaxsim.fitting.public_goods.coordinates import SCALARS, values_of
from jaxsim.fitting.public_goods.panel import Panel
from jaxsim.plot import fits, style


@pytest.fixture(scope="module")
def table():
    return jaxsim.simulate_contributions(TRUTH, labs.GROUPS)


@pytest.fixture(scope="module")
def fitted(table):
    return jaxsim.fit(PublicGoods(), labs.read(table.assign(contribution=2 * table.contribution), 20))


def quick(data, model=TRUTH, **options):
    return jaxsim.fit(model, data, **({"draws": 0, "compare": False} | options))


def test_the_fitted_model_carries_the_design_into_a_sweep(fitted):
    model = fitted.model
    assert (model.agents, model.rounds, model.levels, model.random_types) == (
        4,
        10,
        (0, 4, 8, 12, 16, 20),
        True,
    )
    assert jaxsim.log_likelihood(model, fitted.data) == pytest.approx(fitted.log_likelihood)
    assert jaxsim.sweep(model, fitted.draws).sizes["point"] == 400
    means = jaxsim.sweep(model, fitted.best, replications=4000).mean_contribution[0]
    assert_mean(means, fitted.by_round[rivals.FITTED].to_numpy(), means.std("replication").values / 130)


def test_herding_beats_its_rivals_where_people_do_herd(fitted):
    assert fitted.comparison.aic.idxmin() == rivals.FITTED
    assert len(fitted.comparison) == 10
    assert "the true groups beat 19 of 19 shuffles" in " ".join(repr(fitted).split())
    assert fitted._repr_html_().count("<table") == 2


def test_types_are_as_often_right_as_their_chances_say(fitted, table):
    truth = table.query("round == 1").type.to_numpy()
    chances = fitted.people[["bayesian", "free_rider", "cooperator"]].max(axis="columns")
    assert chances.mean() > 0.9
    assert_mean((fitted.people.type == truth) - chances, 0)


@pytest.mark.study
def test_intervals_cover_the_truth():
    held = []
    for seed in range(40):
        data = labs.simulated(seed=seed)
        fit = quick(data, draws=79, seed=seed)
        assert fit.log_likelihood >= jaxsim.log_likelihood(TRUTH, data)
        held.append((fit.estimates.low <= values_of(TRUTH)) & (values_of(TRUTH) <= fit.estimates.high))
    assert_mean(np.mean(held, 1), 0.95)


@pytest.mark.study
def test_much_data_recovers_the_truth_and_its_shortcut_agrees_with_refitting(monkeypatch):
    data = labs.simulated(groups=600)
    shortcut = quick(data, draws=39)
    errors = shortcut.draws.std()
    assert (abs(shortcut.estimates.estimate - values_of(TRUTH)) < ERRORS * errors).all()
    monkeypatch.setattr(search, "QUICK_DECISIONS", 10**9)
    refitted = quick(data, draws=39).draws  # of the same resamples
    assert ((shortcut.draws - refitted).std() < errors / 2).all()


def test_intervals_respect_groups(table):
    """Four copies of one person know no more than the person does."""
    one = table[table.participant == 1]
    copies = labs.read(pd.concat([one.assign(participant=seat) for seat in range(4)]))
    fit = quick(copies, replace(TRUTH, memory=np.inf, prior=[1e6] * 6), fixed=["prior", "memory"], draws=400)
    share = fit.model.free_riders
    assert fit.draws.free_riders.std() > 1.5 * np.sqrt(share * (1 - share) / len(copies.people))


def test_an_interval_on_a_bound_has_width():
    found = quick(
        labs.simulated(replace(TRUTH, cooperators=0, tremble=0, prior=(1, 1, 1, 1, 1, 0))), draws=79
    ).estimates
    for name in ("cooperators", "tremble", "prior_5"):
        assert found.low[name] == 0 < found.high[name] < 0.1
    # Nobody gives the most, so these two must end on the bound. A true tremble of 0 does so half of the time.
    for name in ("cooperators", "prior_5"):
        assert (found.estimate[name], found.note[name]) == (0, "at its bound")
    assert (found.note.tremble == "at its bound") == (found.estimate.tremble == 0)


def test_memory_that_the_data_cannot_show_is_left_open(table):
    found = quick(labs.read(table.query("round <= 2")), draws=39).estimates
    assert (found.low.memory, found.high.memory) == (0, np.inf)


def test_one_round_cannot_tell_free_riders_from_a_low_prior(table):
    first = table.query("round == 1")
    found = quick(labs.read(first), draws=39).estimates
    assert found.low.free_riders == 0
    assert found.high.free_riders >= (first.contribution == 0).mean() - 1e-3


def untold(fit):
    return set(fit.estimates.index[fit.estimates.note == "the data cannot tell it"])


def test_a_fit_without_draws_says_what_the_data_cannot_tell(table):
    one_round = labs.read(table.query("round == 1"))
    assert untold(quick(one_round)) == {f"prior_{level}" for level in range(6)} | set(SCALARS)
    assert untold(quick(one_round, fixed=["prior"])) == {"memory"}
    two_rounds = quick(labs.read(table.query("round <= 2")))
    assert untold(two_rounds) == {"memory"}
    assert "The data cannot tell memory: " in repr(two_rounds)


def test_what_the_data_can_tell_is_not_called_arbitrary(fitted):
    assert not untold(fitted)
    assert not untold(quick(labs.simulated(replace(TRUTH, memory=np.inf))))
    few_people = labs.simulated(replace(TRUTH, rounds=100), 1)
    assert not untold(quick(few_people)) & {"memory", "tremble"}


def test_midway_amounts_count_half_in_the_tables_and_the_placebo(table):
    table = with_midway_amounts(table)
    data = labs.read(table)
    fit = quick(data)
    np.testing.assert_allclose(fit.by_round.data, table.groupby("round").contribution.mean())
    halves = np.maximum(0, 1 - abs(table.contribution.to_numpy()[:, None] - TRUTH.levels) / 2)
    np.testing.assert_allclose(fit.by_level.data, halves.mean(0))
    panel = Panel.of(data, TRUTH.levels)
    shuffled = Panel.grouped(panel.choices, np.random.default_rng(0).permutation(panel.group), 6)
    np.testing.assert_allclose(shuffled.counts.sum((0, 2)), halves.sum(0))


def test_the_rivals_reach_the_top_of_the_same_likelihood(table):
    table = with_midway_amounts(table).sample(frac=0.9, random_state=0).sort_values("round")
    last = table.groupby(["group", "participant"]).contribution.shift().fillna(100)
    now = np.maximum(0, 1 - abs(table.contribution.to_numpy()[:, None] - [0, 2, 4, 6, 8, 10]) / 2)
    before = np.maximum(0, 1 - abs(last.to_numpy()[:, None] - [0, 2, 4, 6, 8, 10, 100]) / 2)
    panel = Panel.of(labs.read(table), TRUTH.levels)
    for rival, states in [
        (rivals.own_last_choice, before),
        (rivals.one_distribution, np.ones((len(now), 1))),
    ]:

        def depth(logits, states=states):
            return -np.log((states @ special.softmax(logits.reshape(-1, 6), 1) * now).sum(1)).sum()

        found = optimize.minimize(depth, np.zeros(6 * states.shape[1]), method="SLSQP", tol=1e-8)
        assert rival(panel).log_likelihood == pytest.approx(-found.fun, abs=1e-3)


def test_one_group_has_intervals_and_no_placebo():
    fit = jaxsim.fit(PublicGoods(), labs.simulated(replace(TRUTH, agents=60), 1), draws=39)
    assert (fit.estimates.low < fit.estimates.high).all()
    assert "no placebo" in repr(fit)


@pytest.mark.parametrize("fixed", ["prior", "free_riders", "cooperators", "memory", "tremble"])
def test_any_field_can_be_held(fitted, fixed):
    held = quick(fitted.data, fixed=fixed)
    assert getattr(held.model, fixed) == getattr(TRUTH, fixed)
    assert not held.estimates.index.str.startswith(fixed).any()
    assert jaxsim.log_likelihood(TRUTH, fitted.data) <= held.log_likelihood <= fitted.log_likelihood + 1e-6


def test_all_fields_can_be_held(fitted):
    held = jaxsim.fit(TRUTH, fitted.data, fixed=["prior", "free_riders", "cooperators", "memory", "tremble"])
    assert held.log_likelihood == pytest.approx(jaxsim.log_likelihood(TRUTH, fitted.data))
    assert "fitted model" in repr(held)


def test_a_fit_depends_on_its_seed_alone(fitted):
    first = quick(fitted.data, draws=39).draws
    with jax.enable_x64(True):
        assert quick(fitted.data, draws=39).draws.equals(first)
    assert not quick(fitted.data, draws=39, seed=1).draws.equals(first)


def test_other_levels_leave_out_the_presets_that_need_six(fitted):
    fit = jaxsim.fit(PublicGoods(levels=(0, 1, 2)), fitted.data, draws=0)
    assert fit.model.levels == (0, 10, 20)
    assert sorted(fit.comparison.index[fit.comparison.parameters == 0]) == ["paper's A", "paper's D"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (PublicGoods(free_riders=1), {"fixed": ["free_riders", "tremble"]}, "-inf: no type can"),
        (TRUTH, {"fixed": ["agents"]}, "not among the fields to fit"),
        (TRUTH, {"draws": 5}, "draws must be a whole number from 39"),
        (TRUTH, {"runs": 1000}, "for the dictator model"),
        (TRUTH, {"bounds": {"memory": (1, 5)}}, "bounds are for a subclass's own fields"),
        (TRUTH, {"bounds": {"power": (1, 5)}}, "unknown PublicGoods field"),
        (jaxsim.Dictator(), {"compare": None}, "needs data from read_donations"),
        (PublicGoods, {}, "fit needs a model"),
    ],
)
def test_refusals(fitted, model, options, message):
    with pytest.raises(InputError, match=message):
        quick(fitted.data, model, **options)


def test_the_figure_shows_the_tables(fitted, tmp_path):
    figure = fits.fit_overview(fitted)
    [by_round] = [ax for ax in figure.axes if ax.get_xlabel() == "Round"]
    lines = {line.get_label(): line.get_ydata() for line in by_round.lines}
    for name in fitted.by_round.columns[2:]:
        np.testing.assert_array_equal(lines[name], fitted.by_round[name])
    style.save(figure, tmp_path / "fit.png")


def test_fraser_and_nettle(outside_data):
    fit = jaxsim.fit(PublicGoods(), labs.fraser_nettle(outside_data), draws=0)
    assert fit.comparison.log_likelihood["paper's C, tremble 0.1"] == pytest.approx(-3918.58, abs=5e-3)
    gaps = abs(20 * fit.data.decisions.share.to_numpy()[:, None] - fit.model.levels).round(6)
    nearest = gaps == gaps.min(1, keepdims=True)
    assert fit.by_round.data.mean() == pytest.approx((nearest @ fit.model.levels / nearest.sum(1)).mean())
    assert "A model without herding fits better: own last choice" in repr(fit)


def test_fraser_and_nettle_rounded_up(outside_data):
    fit = jaxsim.fit(PublicGoods(), rounded_up(labs.fraser_nettle(outside_data)), draws=0)
    expected = {
        rivals.FITTED: -3781.95,
        rivals.OWN_LAST_CHOICE: -3521.06,
        rivals.FIXED_BELIEF: -3980.42,
        rivals.ONE_DISTRIBUTION: -4462.50,
        "paper's C, tremble 0.1": -4081.01,
    }
    assert fit.comparison.log_likelihood[list(expected)].round(2).to_dict() == expected
    assert -3878 < fit.comparison.log_likelihood[rivals.PLACEBO] < -3833
    model = fit.model
    assert (model.prior[0], round(model.free_riders, 3), round(model.cooperators, 3)) == (0, 0.198, 0.048)
    assert (round(model.memory, 1), round(model.tremble, 2)) == (5.8, 0.24)
    assert "A model without herding fits better: own last choice" in repr(fit)
