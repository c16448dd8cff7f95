"""Mesa, with an object for each agent, through `batch_run` and a process for each core."""

import statistics
from typing import Any

import mesa
import numpy as np

from benchmarks.peers import CORES, NOISE_EMP, NOISE_NOR


class Player(mesa.Agent):
    def __init__(self, model: mesa.Model) -> None:
        super().__init__(model)
        self.aspiration = self.random.uniform(0.5, 1)
        self.susceptibility = self.random.uniform(0, 0.5)
        self.donation: float | None = None

    def learn(self, signal: float, positive: float, negative: float) -> None:
        stimulus = signal - self.aspiration
        impact, room = (positive, 1 - self.aspiration) if stimulus >= 0 else (negative, self.aspiration)
        self.susceptibility = min(self.susceptibility * (1 + impact * stimulus), 0.5)
        self.aspiration += room * self.susceptibility * stimulus


class Game(mesa.Model):
    def __init__(self, run: tuple[int, list[float]], agents: int, rounds: int, **_: Any) -> None:
        seed, self.impacts = run
        super().__init__(rng=seed)
        self.players, self.rounds_left = [Player(self) for _ in range(agents)], rounds
        self.datacollector = mesa.DataCollector({"mean_donation": Game.mean_donation})

    def mean_donation(self) -> float | None:
        if self.running:  # `batch_run` wants a row for each step, and keeps the last
            return None
        return statistics.fmean(player.donation for player in self.players if player.donation is not None)

    def step(self) -> None:
        self.random.shuffle(self.players)
        pairs = len(self.players) // 2
        nor_pos, nor_neg, emp_pos, emp_neg = self.impacts
        nor, emp = self.rng.normal(1, [[NOISE_NOR], [NOISE_EMP]], (2, pairs)).tolist()
        stated = [
            min(max(player.aspiration * blur, 0), 1) for player, blur in zip(self.players, nor, strict=False)
        ]
        stated += stated[:2]
        for i, (dictator, recipient) in enumerate(zip(self.players, self.players[pairs:], strict=False)):
            dictator.learn((stated[i + 1] + stated[i + 2]) / 2, nor_pos, nor_neg)
            dictator.donation = min(max((1 - dictator.aspiration) * emp[i], 0), 1)
            recipient.learn(dictator.donation, emp_pos, emp_neg)
        self.rounds_left -= 1
        self.running = self.rounds_left > 0
        self.datacollector.collect(self)


def sweep(cells: np.ndarray, replications: int, agents: int, rounds: int) -> np.ndarray:
    runs = list(enumerate(np.repeat(cells, replications, 0).tolist()))
    parameters = {"run": runs, "agents": agents, "rounds": rounds}
    rows = mesa.batch_run(Game, parameters, number_processes=CORES, display_progress=False)
    return np.reshape(
        [row["mean_donation"] for row in sorted(rows, key=lambda row: row["RunId"])], (len(cells), -1)
    )
