"""A private Dovecot on loopback, set up by the shipped config/dovecot/delivery.conf.

with Dovecot() as dovecot:      # files for `extra` can now be put in dovecot.folder
    dovecot.start(extra)
    dovecot.imap("ann@example.com").select("Junk")
"""

import imaplib
import shutil

from tests.support.servers import Server, free_port, shipped

USERS = {
    "ann@example.com": "",
    "bob@example.com": "",
    "full@example.com": "userdb_quota_rule=*:bytes=10",
}
PASSWORD = "test"
MAIL_USER, MAIL_GROUP = "nobody", "nogroup"
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
hostname = store.example.com
postmaster_address = postmaster@example.com
disable_plaintext_auth = no
mail_location = maildir:~/Maildir
mail_plugins = quota
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = passwd-file
  args = {folder}/users
  default_fields = uid={user} gid={group} home={folder}/home/%u
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {imap_port}
  }}
}}
service anvil {{
  chroot =
}}
plugin {{
  quota = maildir
  quota_grace = 0
}}
"""


class Dovecot(Server):
    def __init__(self):
        super().__init__("dovecot")
        self.imap_port, self.lmtp_port = free_port(), free_port()
        self.url = f"lmtp://127.0.0.1:{self.lmtp_port}"
        for name in ("home", "sieve"):
            (self.folder / name).mkdir()
            shutil.chown(self.folder / name, MAIL_USER, MAIL_GROUP)

    def start(self, extra=""):
        """`extra` is appended to the config."""
        folder = self.folder
        (folder / "sieve/junk.sieve").write_text(shipped("dovecot/junk.sieve", {}))
        delivery = shipped("dovecot/delivery.conf", {"10024": self.lmtp_port, "/etc/dovecot": folder})
        (folder / "dovecot.conf").write_text(self.settings() + delivery + extra)
        return self.start_from(folder / "dovecot.conf")

    def settings(self):
        """All that it needs but a port for LMTP."""
        return CONFIG.format(folder=self.folder, imap_port=self.imap_port, user=MAIL_USER, group=MAIL_GROUP)

    def start_from(self, config):
        lines = [f"{user}:{{PLAIN}}{PASSWORD}::::::{fields}\n" for user, fields in USERS.items()]
        (self.folder / "users").write_text("".join(lines))
        self.launch([self.program, "-F", "-c", config], self.lmtp_port)
        return self

    def maildir(self, user):
        return self.folder / "home" / user / "Maildir"

    def messages(self, user, mailbox=""):
        """The bytes of each message in a mailbox, by default the inbox."""
        folder = self.maildir(user) / (mailbox and f".{mailbox}")
        return [path.read_bytes() for part in ("new", "cur") for path in sorted(folder.glob(f"{part}/*"))]

    def imap(self, user):
        connection = imaplib.IMAP4("127.0.0.1", self.imap_port, timeout=30)
        connection.login(user, PASSWORD)
        return connection
