"""What a site's examples have made of the built-in weights. The threshold allows for it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Experience:
    weights: dict[str, float]
    """The built-in log-odds of each trait, as they stood at training."""
    trust: float
    """The factor by which this site's examples bear the weights out."""
    offsets: dict[str, float]
    """The log-odds that each kind of mail starts from, since most good mail has some traits."""
    bars: dict[str, float]
    """For each kind with few good examples, the sum of weights below which the vote may not junk it."""
    spammers: list[int]
    """The ids of the addresses whose mail was labelled spam although it lay below its bar."""
    untaught: list[str]
    """The kinds of which the filter should be given good examples."""
    stretch_discount: float = 0.0
    """The log-odds taken off the vote on a stretch, where good mail has stretches that look like spam."""
