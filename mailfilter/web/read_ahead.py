"""Getting the history into the kernel's cache before the postmaster searches it."""

import logging
import threading
import time

from mailfilter.store import history
from mailfilter.store.database import Database
from mailfilter.store.errors import StoreError

REST_SECONDS = 30.0

log = logging.getLogger(__name__)


class ReadAhead:
    """It reads once at the start, and then only while somebody is using the console."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._wanted = threading.Event()

    def ask(self) -> None:
        self._wanted.set()

    def run(self) -> None:
        """This never returns, so it needs a thread of its own."""
        while True:
            try:
                with self._database.read() as db:
                    history.read_ahead(db)
            except StoreError as error:  # The pages report it.
                log.debug("cannot read the history ahead: %s", error)
            self._wanted.clear()
            time.sleep(REST_SECONDS)
            self._wanted.wait()
