"""The geometry of the overview's chart: a stacked bar for each period, in a box 100 high."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mailfilter.admin.traffic import Period
from mailfilter.api.verdict import Verdict
from mailfilter.store.record import local_time

MOST_LABELS = 7


class ChartBlock(NamedTuple):
    verdict: Verdict
    top: float
    height: float


class Bar(NamedTuple):
    name: str
    period: Period
    blocks: list[ChartBlock]


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    ceiling: int
    """The count at the top of the scale. It is even, so that the line halfway up is a whole number."""

    @property
    def labels(self) -> list[str]:
        """Names at even steps, each for the bar at its left end."""
        count = len(self.bars)
        step = next(step for step in range(1, count + 1) if count % step == 0 and count / step <= MOST_LABELS)
        return [bar.name for bar in self.bars[::step]]


def chart(periods: list[Period], time_format: str) -> Chart:
    ceiling = _round_up(max(period.verdicts.total() for period in periods))
    bars = []
    for period in periods:
        blocks, top = [], 100.0
        for verdict in Verdict:
            if height := 100 * period.verdicts[verdict] / ceiling:
                top -= height
                blocks.append(ChartBlock(verdict, round(top, 2), round(height, 2)))
        bars.append(Bar(format(local_time(period.start), time_format), period, blocks))
    return Chart(bars, ceiling)


def _round_up(count: int) -> int:
    step: int = 2 * 10 ** max(int(math.log10(count / 2 or 1)), 0)
    return max(math.ceil(count / step), 1) * step
