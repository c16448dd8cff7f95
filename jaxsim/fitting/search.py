"""Maximising the likelihood: bounded quasi-Newton climbs from several starts. Call it under x64."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import optimize

from jaxsim.fitting.coordinates import MARGIN, Coordinates, with_values
from jaxsim.fitting.likelihood import by_person_and_type
from jaxsim.fitting.panel import MISSING, Panel
from jaxsim.models.public_goods import PublicGoods

QUICK_DECISIONS = 20_000  # up to here, climbing again and again is cheap
_IMPOSSIBLE = -1e5  # a person's log-likelihood in place of −inf, on which a line search would stop
_STARTS = tuple(itertools.product((0.2, 0.8), (0.15, 0.6, 0.95)))  # strength and memory
_STEP = 1e-6
_MOST_RESTARTS = 10


@jax.jit
def _evaluate(values: Array, model: PublicGoods, panel: Panel, weights: Array) -> tuple[Array, Array, Array]:
    def total(values: Array) -> tuple[Array, tuple[Array, Array]]:
        by_person, by_type = by_person_and_type(with_values(model, values), panel)
        return (weights * jnp.where(by_person == -jnp.inf, _IMPOSSIBLE, by_person)).sum(), (
            by_person,
            by_type,
        )

    (value, (by_person, by_type)), gradient = jax.value_and_grad(total, has_aux=True)(values)
    return jnp.append(gradient, value), by_person, by_type


@dataclasses.dataclass(frozen=True)
class Surface:
    """The log-likelihood of a panel, over the box."""

    box: Coordinates
    panel: Panel

    @property
    def decisions(self) -> int:
        return int((self.panel.choices != MISSING).sum())

    @functools.cached_property
    def _on_device(self) -> tuple[PublicGoods, Panel, Array]:
        return jax.device_put((self.box.model, self.panel, np.ones(len(self.panel.group))))

    def details(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's log-likelihood, and chance of being each type."""
        _, by_person, by_type = _evaluate(values, *self._on_device)
        return np.asarray(by_person), np.asarray(by_type)

    def log_likelihood(self, values: np.ndarray) -> float:
        return float(self.details(values)[0].sum())

    def height(self, point: np.ndarray, weights: Array | None = None) -> tuple[float, np.ndarray]:
        """What is maximised, and its gradient. A penalty pins the idle scale of the prior's shape at 1."""
        model, panel, ones = self._on_device
        values, slopes = self.box.values_and_slopes(point)
        both = np.asarray(_evaluate(values, model, panel, ones if weights is None else weights)[0])
        gradient, excess = slopes @ both[:-1], point[: self.box.levels].sum() - 1
        gradient[: self.box.levels] -= 2 * len(ones) * excess
        return both[-1] - len(ones) * excess**2, gradient

    def scores(self, point: np.ndarray) -> np.ndarray:
        """float[moving coordinates, people]: each person's gradient, by finite differences."""
        steps = np.where(point < 0.5, _STEP, -_STEP)[self.box.moving, None]
        points = np.vstack([point, point + steps * np.eye(len(point))[self.box.moving]])
        here, *there = (self.details(values)[0].clip(_IMPOSSIBLE) for values in self.box.values(points))
        return (there - here) / steps

    def scale(self, point: np.ndarray) -> np.ndarray:
        """Roughly the standard error of each moving coordinate, in which unit a climb takes few steps."""
        information = np.square(self.scores(point.clip(1e-3, 1 - 1e-3))).sum(1)
        return 1 / np.sqrt(information + len(self.panel.group) / 10 + 1)

    def climb(
        self,
        start: np.ndarray,
        scale: np.ndarray,
        weights: Array | None = None,
        gain: float = 1e-3,
        pull: np.ndarray | None = None,
    ) -> tuple[float, np.ndarray]:
        """The nearest top and its point, once a step gains less than `gain`. `pull` tilts the surface."""
        tilt = np.zeros(len(start)) if pull is None else pull
        moving, point = self.box.moving, start.copy()

        def depth(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            point[moving] = (scaled * scale).clip(MARGIN, 1 - MARGIN)
            height, gradient = self.height(point, weights)
            return -height - tilt @ point, -(gradient + tilt)[moving] * scale

        found = optimize.minimize(
            depth,
            start[moving] / scale,
            jac=True,
            method="SLSQP",  # as few steps as L-BFGS-B, whose BLAS threads crawl on a busy machine
            bounds=optimize.Bounds(MARGIN / scale, (1 - MARGIN) / scale),
            options={"ftol": gain, "maxiter": 300},
        )
        point[moving] = (found.x * scale).clip(MARGIN, 1 - MARGIN)
        return -found.fun, point

    def summit(self, also_from: Sequence[np.ndarray] = ()) -> np.ndarray:
        """The best point. The likelihood has a kink wherever memory starts to bind, and so several tops."""
        box = self.box
        shape = self.panel.counts[0].sum(1) + 1.0
        starts = [box.start(shape, *start) for start in _STARTS] + list(also_from)
        starts = list({start[box.moving].tobytes(): start for start in starts}.values())
        if not box.moving.any():
            return starts[0]
        quick = self._sample()
        scale = quick.scale(starts[0])
        _, point = max((quick.climb(start, scale) for start in starts), key=lambda top: top[0])
        scale = quick.scale(point) * np.sqrt(quick.decisions / self.decisions)
        height = -np.inf
        for _ in range(_MOST_RESTARTS):  # a kink can end a climb early
            before, (height, point) = height, self.climb(point, scale, gain=1e-7 if quick is self else 1e-4)
            if height - before < 1e-3:
                break
        return point

    def _sample(self) -> "Surface":
        """Some of the people of a large experiment, with all that their groups saw."""
        stride = -(-self.decisions // QUICK_DECISIONS)
        if stride == 1:
            return self
        people = np.random.default_rng(0).permutation(len(self.panel.group))[::stride]
        groups, group = np.unique(self.panel.group[people], return_inverse=True)
        return Surface(
            self.box,
            Panel(self.panel.choices[:, people], group.astype(np.int32), self.panel.counts[..., groups]),
        )
