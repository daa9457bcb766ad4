"""Counters, gauges and histograms that are cheap enough to use several times per message."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache

from mailfilter.metrics.sheet import Key, Sheet

SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

DECLARED: dict[str, "Instrument"] = {}
_sheet = Sheet()


class Series:
    """One combination of label values. Keep hold of it on a hot path."""

    __slots__ = ("_buckets", "_cells", "_key", "_width")

    def __init__(self, key: Key, width: int, buckets: Sequence[float]) -> None:
        self._key, self._width, self._buckets = key, width, buckets
        self.restart()

    def restart(self) -> None:
        self._cells = _sheet.add(self._key, self._width)

    def inc(self, amount: float = 1.0) -> None:
        self._cells[0] += amount

    def dec(self, amount: float = 1.0) -> None:
        self._cells[0] -= amount

    def set(self, value: float) -> None:
        self._cells[0] = value

    def observe(self, value: float) -> None:
        cells = self._cells
        cells[bisect_left(self._buckets, value)] += 1.0
        cells[-1] += value

    @property
    def value(self) -> float:
        """This process's share of a counter or a gauge."""
        return self._cells[0]


class Instrument:
    """A metric named `mailfilter_<name>`.

    Each keyword is a label with its closed set of values, and all their combinations start at zero. A label
    whose values come from the config has an empty set: a series then starts when `labels` first names it.
    """

    buckets: Sequence[float] = ()
    width = 1

    def __init__(self, name: str, documentation: str, /, **labels: Iterable[str]) -> None:
        self.name = f"mailfilter_{name}"
        self.documentation = documentation
        self.label_values = {label: [str(value) for value in values] for label, values in labels.items()}
        self.series: dict[tuple[str, ...], Series] = {}
        self.labels = cache(self._labelled)
        """The series with these label values, in the order declared; none for a metric without labels."""
        DECLARED[self.name] = self

    def _labelled(self, *values: str) -> Series:
        series = self.series.get(values)
        if series is None:
            if len(values) != len(self.label_values):
                raise ValueError(f"{self.name} has the labels {list(self.label_values)}")
            series = self.series[values] = Series((self.name, *values), self.width, self.buckets)
        return series


class Counter(Instrument):
    """Summed over all of the daemon's processes, dead ones too. The name gets `_total`."""


class Gauge(Instrument):
    """Summed over the live processes, so a fact about the whole daemon must be set by just one."""


class Histogram(Instrument):
    """Summed as a counter is. Its cells are a count per bucket, one for the overflow, and the sum."""

    def __init__(
        self, name: str, documentation: str, buckets: Sequence[float], /, **labels: Iterable[str]
    ) -> None:
        super().__init__(name, documentation, **labels)
        self.buckets = [float(bound) for bound in buckets]
        self.width = len(buckets) + 2


def current_sheet() -> Sheet:
    return _sheet


def count_on(sheet: Sheet) -> None:
    """Count from zero on `sheet`: a forked child must not write to its parent's."""
    global _sheet
    _sheet = sheet
    for instrument in DECLARED.values():
        for series in instrument.series.values():
            series.restart()
