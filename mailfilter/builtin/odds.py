"""Between probabilities and log-odds."""

import math

SUREST = 1e-9
"""How near to 0 or 1 a probability is taken to be, so that its log-odds are finite."""


def log_odds(vote: float | None) -> float:
    """Zero, the neutral point, where there is no vote."""
    if vote is None or math.isnan(vote):
        return 0.0
    return math.log(max(vote, SUREST) / max(1 - vote, SUREST))


def probability(logit: float) -> float:
    odds = math.exp(-abs(logit))
    return (1 if logit >= 0 else odds) / (1 + odds)
