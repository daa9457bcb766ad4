"""A private PostgreSQL on loopback."""

import glob
import itertools
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.daemon import running
from tests.support.hops import wait_for
from tests.support.servers import Server, free_port

PASSWORD = "s3cret-word"
_AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]


class Postgres(Server):
    def __init__(self):
        self._driver = pytest.importorskip("psycopg")
        with pytest.MonkeyPatch.context() as patch:  # Debian keeps the server off the PATH
            patch.setenv("PATH", max(glob.glob("/usr/lib/postgresql/*/bin"), default="/usr/bin"), prepend=":")
            super().__init__("postgres")
        self.port = free_port()
        self._url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self._numbers = itertools.count()
        self._data = self.folder / "data"
        shutil.chown(self.folder, "postgres")
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        initdb = [self.program.removesuffix("postgres") + "initdb", "--no-sync", "--auth=password", "-EUTF8"]
        subprocess.run(
            [*_AS_POSTGRES, *initdb, "--pwfile=password", self._data],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )

    def start(self):
        settings = [
            "-h127.0.0.1",
            f"-p{self.port}",
            "-k",
            "",
            "-F",
            "-N300",
            "-cdynamic_shared_memory_type=mmap",
        ]
        self.launch([*_AS_POSTGRES, self.program, "-D", self._data, *settings], self.port)
        wait_for(self._answers)
        return self

    def processes(self):
        """Each backend has a session of its own, so no signal to a group reaches them all."""
        server = psutil.Process(self.process.pid)
        return [server, *server.children()]

    def kill(self):
        """`kill -9` every process of it."""
        processes = self.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.process = None
        wait_for(lambda: not any(map(running, processes)))

    def close(self):
        if self.process:
            self.process.send_signal(signal.SIGQUIT)  # frees its shared memory
            self.process.wait()
        super().close()

    def new_database(self):
        """The URL of an empty schema, which is far quicker to make and to delete than a database."""
        name = f"site{next(self._numbers)}"
        with self._driver.connect(self._url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self._url}?options=-csearch_path%3D{name}"

    def database_in(self, encoding):
        """The URL of a new database. One made under LANG=C is in SQL_ASCII."""
        name = f"site{next(self._numbers)}"
        with self._driver.connect(self._url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
        return f"{self._url.removesuffix('postgres')}{name}"

    def _answers(self):
        with suppress(self._driver.OperationalError), self._driver.connect(self._url):
            return True
        return False
