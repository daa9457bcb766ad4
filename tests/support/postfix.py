"""A private Postfix on loopback, set up by the shipped snippets. It can reach nothing but its next hop."""

import os
import shutil
import subprocess

from tests.support.servers import Server, free_port, shipped

MAIN = """
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example.com
mydestination =
mynetworks =
alias_maps =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
default_transport = error:no route from a test
virtual_mailbox_domains = example.com
virtual_transport = {transport}
in_flow_delay = 0
"""
SERVICES = """
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n - 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
lmtp unix - - n - - lmtp
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""
QUEUES = "active bounce corrupt defer deferred flush hold incoming private public trace"


class Postfix(Server):
    """`address` stands for port 25, and `url` for port 10026."""

    chroot = False

    def __init__(self):
        super().__init__("postconf")
        self.address = ("127.0.0.1", free_port())
        self.back_port = free_port()
        self.url = f"smtp://127.0.0.1:{self.back_port}"

    def start(self, snippets, running, deliver_to, settings="", existing=""):
        """Delivers mail for example.com to the next hop URL `deliver_to`.

        In main.cf, `existing` comes before the snippets and `settings` after them.
        """
        folder, public = self.folder, f"\n127.0.0.1:{self.address[1]} inet"
        ports = {":10025": running.smtp[1], ":10026": self.back_port, ":10028": running.milter[1]}
        changes = {old: f":{port}" for old, port in ports.items()} | {"\nsmtp inet": public}
        protocol, _, place = deliver_to.partition("://")
        transport = f"{protocol}:[127.0.0.1]:{place.partition(':')[2]}"
        files = {"main.cf": MAIN.format(folder=folder, transport=transport) + existing, "master.cf": SERVICES}
        for name in snippets:
            files[name.partition(".")[2]] += shipped(f"postfix/{name}", changes)
        files["main.cf"] += settings
        if public not in files["master.cf"]:
            files["master.cf"] += f"{public} n - {'y' if self.chroot else 'n'} - - smtpd\n"
        (folder / "etc").mkdir()
        for name, text in files.items():
            (folder / "etc" / name).write_text(text)
        return self.start_from(folder / "etc")

    def start_from(self, settings):
        """`settings` is a folder that holds main.cf and master.cf."""
        folder = self.folder
        for name in ("main.cf", "master.cf"):
            os.utime(settings / name, (0, 0))  # or Postfix waits for the editing to end
        (folder / "queue/pid").mkdir(parents=True)
        for path in (folder / "data", *(folder / "queue" / name for name in QUEUES.split())):
            path.mkdir()
            shutil.chown(path, "postfix")
        daemons = subprocess.check_output([self.program, "-dh", "daemon_directory"], text=True).strip()
        self.launch([f"{daemons}/master", "-c", settings, "-d"], self.address[1])
        return self
