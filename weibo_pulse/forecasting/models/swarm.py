"""Particle swarm optimisation, with the settings of Gao Ying's paper."""

from collections.abc import Callable

import numpy as np

PARTICLES = 20
ROUNDS = 80
INERTIA = 0.5
PULL = 1.5
"""Towards a particle's own best place, and towards the swarm's."""


def minimise(cost: Callable[[np.ndarray], float], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The best place found in the box. The same cost always gives the same place."""
    random = np.random.default_rng(0)
    places = random.uniform(low, high, (PARTICLES, len(low)))
    speeds, bests, best_costs = np.zeros_like(places), places.copy(), np.full(PARTICLES, np.inf)
    for _ in range(ROUNDS):
        costs = np.array([cost(place) for place in places])
        better = costs < best_costs
        bests[better], best_costs[better] = places[better], costs[better]
        own, social = PULL * random.random((2, *places.shape))
        speeds = INERTIA * speeds + own * (bests - places) + social * (bests[best_costs.argmin()] - places)
        places = np.clip(places + speeds, low, high)
    return bests[best_costs.argmin()]
