import os
import signal

import pytest

from mailfilter.api.verdict import Verdict
from mailfilter.metrics import Counter, Gauge, Histogram, exposition, instruments
from mailfilter.metrics.exposition import Sheets
from mailfilter.metrics.sheet import Sheet


@pytest.fixture
def sheets(monkeypatch):
    """A collector that sees only what the test declares."""
    Sheets()
    declared = {}
    monkeypatch.setattr(instruments, "DECLARED", declared)
    monkeypatch.setattr(exposition, "DECLARED", declared)
    monkeypatch.setattr(instruments, "_sheet", Sheet())
    return Sheets()


def read(sheets):
    samples = (sample for family in sheets.collect() for sample in family.samples)
    return {(each.name.removeprefix("mailfilter_"), *each.labels.values()): each.value for each in samples}


def count_and_die(sheet, count):
    if (pid := os.fork()) == 0:
        try:
            instruments.count_on(sheet)
            count()
        finally:
            os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(pid, 0)


def test_every_combination_of_closed_labels_starts_at_zero(sheets):
    Counter("seen", "Help.", way=("in", "out"), verdict=Verdict).labels("in", Verdict.HAM).inc()
    expected = {("seen_total", way, verdict): 0 for way in ("in", "out") for verdict in Verdict}
    assert read(sheets) == expected | {("seen_total", "in", "ham"): 1}


def test_buckets_include_their_bound_and_accumulate(sheets):
    series = Histogram("size", "Help.", (1, 2)).labels()
    for value in (1, 1.5, 7):
        series.observe(value)
    assert read(sheets) == {
        ("size_bucket", "1.0"): 1,
        ("size_bucket", "2.0"): 2,
        ("size_bucket", "+Inf"): 3,
        ("size_count",): 3,
        ("size_sum",): 9.5,
    }


def test_a_dead_childs_counts_stay_and_its_gauges_go(sheets):
    counter, gauge = Counter("seen", "Help.", part=()), Gauge("open", "Help.").labels()
    counter.labels("old").inc(10)
    first, second = sheets.open(), sheets.open()
    for sheet in (first, second):
        count_and_die(
            sheet, lambda: (counter.labels("old").inc(), counter.labels('né"w').inc(), gauge.set(3))
        )
    totals = {("seen_total", "old"): 12, ("seen_total", 'né"w'): 2}
    assert read(sheets) == totals | {("open",): 6}
    sheets.retire(first)
    assert read(sheets) == totals | {("open",): 3}


def test_a_wrong_number_of_labels_is_refused(sheets):
    with pytest.raises(ValueError, match="has the labels"):
        Counter("seen", "Help.", way=("in",)).labels()
