"""The sum of every process's sheet, as a prometheus-client collector."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator
from itertools import accumulate, product, zip_longest

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from mailfilter import metrics
from mailfilter.metrics.instruments import DECLARED, Gauge, Histogram, Instrument, current_sheet
from mailfilter.metrics.sheet import Key, Sheet

Totals = dict[Key, list[float]]


class Sheets(Collector):
    """The calling process's sheet, its children's, and what its dead children had counted."""

    def __init__(self) -> None:
        for module in pkgutil.iter_modules(metrics.__path__, f"{metrics.__name__}."):
            importlib.import_module(module.name)  # declares its metrics
        self._live = [current_sheet()]
        self._retired: Totals = {}

    def open(self) -> Sheet:
        """A sheet for a child that is about to be forked."""
        self._live.append(Sheet())
        return self._live[-1]

    def retire(self, sheet: Sheet) -> None:
        """Keep a dead child's counts and drop its gauges."""
        self._live.remove(sheet)
        _add(self._retired, (entry for entry in sheet if not isinstance(DECLARED.get(entry[0][0]), Gauge)))

    def collect(self) -> Iterator[Metric]:
        totals = dict(self._retired)
        for sheet in self._live:
            _add(totals, sheet)
        for name, instrument in sorted(DECLARED.items()):
            zeros = dict.fromkeys(product(*instrument.label_values.values()), [0.0] * instrument.width)
            yield _family(
                instrument, zeros | {key[1:]: cells for key, cells in totals.items() if key[0] == name}
            )


def _add(totals: Totals, entries: Iterable[tuple[Key, list[float]]]) -> None:
    for key, cells in entries:
        totals[key] = [a + b for a, b in zip_longest(totals.get(key, ()), cells, fillvalue=0.0)]


def _family(instrument: Instrument, series: Totals) -> Metric:
    labels = list(instrument.label_values)
    if isinstance(instrument, Histogram):
        histogram = HistogramMetricFamily(instrument.name, instrument.documentation, labels=labels)
        bounds = [*map(str, instrument.buckets), "+Inf"]
        for values, (*counts, total) in series.items():
            histogram.add_metric(values, list(zip(bounds, accumulate(counts), strict=True)), total)
        return histogram
    kind = GaugeMetricFamily if isinstance(instrument, Gauge) else CounterMetricFamily
    family = kind(instrument.name, instrument.documentation, labels=labels)
    for values, (value,) in series.items():
        family.add_metric(values, value)
    return family
