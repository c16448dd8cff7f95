"""Experiments with and without amounts that lie midway between two of the six default levels."""

from dataclasses import replace

import numpy as np


def with_midway_amounts(table):
    """A simulated table in which about a quarter of the amounts are odd."""
    lowered = (np.random.default_rng(0).random(len(table)) < 0.4) & (table.contribution > 0)
    return table.assign(contribution=table.contribution - lowered)


def rounded_up(data):
    shares = np.floor(5 * data.decisions.share + 0.5 + 1e-9) / 5
    return replace(data, decisions=data.decisions.assign(share=shares))
