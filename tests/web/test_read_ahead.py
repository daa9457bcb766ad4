import queue
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from mailfilter.store import history
from mailfilter.store.errors import StoreError
from mailfilter.web import read_ahead


@pytest.mark.parametrize("store_fails", [False, True])
def test_the_history_is_read_at_the_start_and_again_for_the_postmaster(site, monkeypatch, store_fails):
    rests, real, readings = queue.SimpleQueue(), history.read_ahead, []

    def read(db):
        readings.append(real(db))
        if store_fails:
            raise StoreError("it is down")

    def rest(seconds):
        rests.put(seconds)
        if len(readings) == 2:
            raise SystemExit

    def run():
        with suppress(SystemExit):
            site.console.read_ahead.run()

    monkeypatch.setattr(history, "read_ahead", read)
    monkeypatch.setattr(read_ahead, "time", SimpleNamespace(sleep=rest))
    threading.Thread(target=run, daemon=True).start()
    rests.get(timeout=60)
    site.postmaster().get("/")
    rests.get(timeout=60)
    assert len(readings) == 2


def test_a_stranger_cannot_have_the_history_read(site, monkeypatch):
    asked = []
    monkeypatch.setattr(site.console.read_ahead, "ask", lambda: asked.append(True))
    site.visitor().get("/history")
    assert not asked
