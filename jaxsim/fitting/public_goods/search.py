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

from jaxsim.fitting.public_goods.coordinates import MARGIN, Box, model_at
from jaxsim.fitting.public_goods.likelihood import by_person_and_type
from jaxsim.fitting.public_goods.panel import Panel

QUICK_DECISIONS = 20_000  # up to here, climbing again and again is cheap
_IMPOSSIBLE = -1e5  # a person's log-likelihood in place of −inf, on which a line search would stop
_STARTS = tuple(itertools.product((0.2, 0.8), (0.15, 0.6, 0.95), (0.5, 0.15, 0.85)))  # see `Box.start`
_MOST_RESTARTS = 10


@jax.jit
def _details(values: Array, box: Box, panel: Panel) -> tuple[Array, Array]:
    return by_person_and_type(model_at(box.model, values, box.own), panel)


def _height(point: Array, box: Box, panel: Panel, weights: Array) -> tuple[Array, Array]:
    """What is maximised, and each person's part. A penalty pins the idle scale of the prior's shape at 1."""
    by_person = _details(box.values(point), box, panel)[0]
    by_person = jnp.where(by_person > -jnp.inf, by_person, _IMPOSSIBLE)
    return (weights * (by_person - (point[: box.levels].sum() - 1) ** 2)).sum(), by_person


@jax.jit
def _slope_and_height(point: Array, box: Box, panel: Panel, weights: Array) -> Array:
    (height, _), slope = jax.value_and_grad(_height, has_aux=True)(point, box, panel, weights)
    return jnp.append(slope, height)


@jax.jit
def _change_along(
    direction: Array, point: Array, box: Box, panel: Panel, weights: Array
) -> tuple[Array, Array]:
    slope = functools.partial(jax.grad(_height, has_aux=True), box=box, panel=panel, weights=weights)
    return jax.jvp(slope, [point], [direction])[1]


@dataclasses.dataclass(frozen=True)
class Surface:
    """The log-likelihood of a panel, over the box."""

    box: Box
    panel: Panel

    @property
    def quick(self) -> bool:
        return self.panel.decisions <= QUICK_DECISIONS

    @functools.cached_property
    def _on_device(self) -> tuple[Box, Panel, Array]:
        return jax.device_put((self.box, self.panel, np.ones(len(self.panel.group))))

    def log_likelihood(self, values: np.ndarray | Array) -> float:
        return float(np.asarray(_details(np.asarray(values), *self._on_device[:2])[0]).sum())

    def types(self, values: np.ndarray) -> np.ndarray:
        """float[types, people]: each person's chance of being each type."""
        return np.asarray(_details(values, *self._on_device[:2])[1])

    def height(self, point: np.ndarray, weights: Array | None = None) -> tuple[float, np.ndarray]:
        """What is maximised, and its gradient by the moving coordinates. `weights` are by person."""
        box, panel, ones = self._on_device
        both = np.asarray(_slope_and_height(point, box, panel, ones if weights is None else weights))
        return both[-1], both[:-1][self.box.moving]

    def curvature_and_scores(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By moving coordinate: minus the Hessian, and each person's gradient."""
        moving = self.box.moving
        changes = [_change_along(axis, point, *self._on_device) for axis in np.eye(len(point))[moving]]
        hessian, scores = map(np.array, zip(*changes, strict=True))
        return -hessian[:, moving], scores

    def probes(self, point: np.ndarray, count: int) -> np.ndarray:
        """float[count, moving coordinates]: gradients with a random weight for each person.

        Their covariance is the information, as is that of people's own gradients, which would cost another
        compilation.
        """
        random, inside = np.random.default_rng(0), point.clip(1e-3, 1 - 1e-3)
        weights = (jax.device_put(random.standard_normal(len(self.panel.group))) for _ in range(count))
        return np.array([self.height(inside, each)[1] for each in weights])

    def scale(self, point: np.ndarray, probes: int = 10) -> np.ndarray:
        """A unit for each moving coordinate, a little under its standard error, so a climb is short."""
        return 0.8 / np.sqrt(np.square(self.probes(point, probes)).mean(0) + len(self.panel.group) / 10 + 1)

    def climb(
        self,
        start: np.ndarray,
        scale: np.ndarray,
        weights: Array | None = None,
        gain: float = 1e-3,
        pull: np.ndarray | float = 0,
    ) -> tuple[float, np.ndarray]:
        """The nearest top and its point, once a step gains less than `gain`. `pull` tilts the surface."""
        moving, point = self.box.moving, start.copy()

        def depth(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            point[moving] = (scaled * scale).clip(MARGIN, 1 - MARGIN)
            height, gradient = self.height(point, weights)
            return -height - (pull * point[moving]).sum(), -(gradient + pull) * scale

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
        box, sample = self.box, self.sample
        shape = self.panel.counts[0].sum(1) + 1.0
        starts = [box.start(shape, *start) for start in _STARTS] + list(also_from)
        starts = list({start[box.moving].tobytes(): start for start in starts}.values())
        if not box.moving.any():
            return starts[0]
        scale = sample.scale(starts[0])
        _, point = max((sample.climb(start, scale) for start in starts), key=lambda top: top[0])
        scale, height = sample.scale(point) * np.sqrt(sample.panel.decisions / self.panel.decisions), -np.inf
        for _ in range(_MOST_RESTARTS):  # a kink can end a climb early
            before, (height, point) = height, self.climb(point, scale, gain=1e-7 if self.quick else 1e-4)
            if height - before < 1e-3:
                break
        return point

    @functools.cached_property
    def sample(self) -> "Surface":
        """Some of the people of a large experiment, with all that their groups saw."""
        choices, group, counts = self.panel
        stride = -(-self.panel.decisions // QUICK_DECISIONS)
        if stride == 1:
            return self
        people = np.random.default_rng(0).permutation(len(group))[::stride]
        groups, group = np.unique(group[people], return_inverse=True)
        return Surface(self.box, Panel(choices[..., people], group.astype(np.int32), counts[..., groups]))
