"""What a server's Dovecot tells us, and the Sieve rule that files spam to Junk."""

import itertools
import json
import re
from collections.abc import Callable

from mailfilter.admin.setup.dovecot_files import read_settings
from mailfilter.admin.setup.postfix_files import with_lines
from mailfilter.admin.setup.root import Root

DOVECOT_CONF, OUR_CONF = "/etc/dovecot/dovecot.conf", "/etc/dovecot/mailfilter.conf"
RULE = "/etc/dovecot/sieve/mailfilter.sieve"
MODULES = ("/usr/lib/dovecot/modules", "/usr/lib64/dovecot", "/usr/lib/dovecot")
SIEVE = """require ["fileinto", "mailbox"];

# Only mailfilter's own verdict counts. In shadow mode it gives none, and this rule does nothing.
if allof (exists "X-Mailfilter", header :is "X-Spam-Flag" "YES") {{
    fileinto :create {junk};
    stop;
}}
"""


class Dovecot:
    """Without a Dovecot, it has no settings."""

    def __init__(self, root: Root, read: Callable[[str], str | None]) -> None:
        self._root, self._text = root, read(DOVECOT_CONF)
        self.is_present = self._text is not None
        self._settings = read_settings(DOVECOT_CONF, read, root.glob)
        self._is_2_4 = ("dovecot_config_version",) in self._settings
        inboxes = [
            key[0] for key, value in self._settings.items() if key[1:] == ("inbox",) and value == "yes"
        ]
        self._namespace = inboxes[0] if inboxes else "namespace inbox"

    @property
    def lacks_sieve(self) -> bool:
        """Naming a plugin that is not installed would stop all delivery."""
        folders = list(filter(self._root.exists, MODULES))
        return bool(folders) and not any(self._root.glob(f"{each}/lib*_sieve_plugin.so") for each in folders)

    def mail_location(self) -> tuple[str, str, bool]:
        """The mailboxes' format, their path with its variables, and whether their folders are nested."""
        if self._is_2_4:
            nested = self._setting("mailbox_list_layout").lower() == "fs"
            return self._setting("mail_driver"), self._setting("mail_path") or "~/Maildir", nested
        location = self._settings.get((self._namespace, "location")) or self._setting("mail_location")
        driver, path, *options = [*location.split(":"), ""]
        return driver, path or "~/Maildir", "layout=fs" in map(str.lower, options)

    def homes(self) -> list[str]:
        """Users' home folders, with their variables, as far as the settings state them."""
        found: list[str] = []
        for key, value in self._settings.items():
            if key[0].startswith("userdb"):
                found += (
                    [value] if key[-1] in ("home", "home:default") else re.findall(r"\bhome=(\S+)", value)
                )
        return found or list(filter(None, [self._setting("mail_home")]))

    def junk_names(self) -> list[str]:
        """The mailboxes that are declared to be for junk."""
        return [
            key[-2].removeprefix("mailbox ")
            for key, value in self._settings.items()
            if key[-1] in ("special_use", "mailbox_special_use") and "\\junk" in value.lower()
        ]

    def with_rule(self, junk: str) -> dict[str, str]:
        """The files that add our rule after the global rules that are there, and before each user's own."""
        in_place = self._root.holds(self._setting("base_dir"))
        rule = str(self._root.locate(RULE)) if in_place else RULE
        if self._is_2_4:
            plugin = "  mail_plugins {\n    sieve = yes\n  }"
            script = f"sieve_script mailfilter_junk {{\n  type = before\n  path = {rule}\n}}"
        else:
            names = ("sieve_before" + (str(number) if number > 1 else "") for number in itertools.count(1))
            free = next(name for name in names if not self._settings.get(("plugin", name)))
            plugin, script = "  mail_plugins = $mail_plugins sieve", f"plugin {{\n  {free} = {rule}\n}}"
        parts = ["# Files spam to Junk. Written by `mailfilter setup`.", script]
        parts += [f"protocol {name} {{\n{plugin}\n}}" for name in ("lmtp", "lda")]
        if (self._namespace, f"mailbox {junk}", "auto") not in self._settings:
            mailbox = f"  mailbox {_quoted(junk)} {{\n    special_use = \\Junk\n    auto = subscribe\n  }}"
            parts.append(f"{self._namespace} {{\n  inbox = yes\n{mailbox}\n}}")
        prefix = self._settings.get((self._namespace, "prefix"), "")
        return {
            RULE: SIEVE.format(junk=_quoted(prefix + junk)),
            OUR_CONF: "\n\n".join(parts) + "\n",
            DOVECOT_CONF: with_lines(self._text or "", "!include_try mailfilter.conf\n"),
        }

    def _setting(self, name: str) -> str:
        return self._settings.get((self._namespace, name)) or self._settings.get((name,), "")


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
