"""A selector: keeps the features whose rates in spam and in ham differ most."""

from mailfilter import Counts, Floats, Selector, hookimpl


def rate_gap() -> Selector:
    """The gap between a feature's rate in spam and its rate in ham."""

    def score(counts: Counts) -> Floats:
        return abs(counts.tp / counts.spam - counts.fp / counts.ham)

    return score


@hookimpl
def mailfilter_selectors():
    return {"rate-gap": rate_gap}
