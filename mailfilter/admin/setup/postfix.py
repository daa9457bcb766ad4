"""What a server's Postfix tells us, and adding our milter to those that it has."""

import re
from collections.abc import Callable, Iterator

from mailfilter.admin.setup.postfix_files import (
    MainCf,
    MasterEntry,
    items,
    master_entries,
    with_lines,
    without_comments,
)
from mailfilter.admin.setup.shipped import shipped
from mailfilter.api.errors import MailfilterError
from mailfilter.config.serving import Address

MAIN_CF, MASTER_CF = "/etc/postfix/main.cf", "/etc/postfix/master.cf"
DOMAIN_LISTS = ("mydestination", "virtual_mailbox_domains", "virtual_alias_domains", "relay_domains")
TEXT_TABLES = ("hash", "btree", "lmdb", "cdb", "dbm", "sdbm", "texthash")
SUBMISSION = ("submission", "submissions", "smtps", "587", "465")
FILTERS = ("content_filter", "smtpd_proxy_filter")
_DOMAIN = re.compile(r"(?!localhost\.)[\w-]+(\.[\w-]+)+(?<!\.localdomain)")
_DEFAULTS = {
    "config_directory": "/etc/postfix",
    "queue_directory": "/var/spool/postfix",
    "default_database_type": "hash",
    "mydestination": "$myhostname",
    "virtual_mailbox_domains": "$virtual_mailbox_maps",
    "virtual_alias_domains": "$virtual_alias_maps",
}


class Postfix:
    def __init__(self, read: Callable[[str], str | None], note: Callable[[str], None]) -> None:
        self._read, self._note = read, note
        main, master = read(MAIN_CF), read(MASTER_CF)
        if main is None or master is None:
            raise MailfilterError(
                f"there is no {MASTER_CF if main else MAIN_CF}; for other servers, see docs/deployment.md"
            )
        given, host = MainCf(main, {}), (read("/etc/hostname") or "localhost").strip()
        host = given["myhostname"] or (
            host if "." in host else f"{host}.{given['mydomain'] or 'localdomain'}"
        )
        self.main = MainCf(main, _DEFAULTS | {"myhostname": host, "mydomain": host.partition(".")[2]})
        self.master = master
        self.entries = master_entries(master)

    def everywhere(self, name: str) -> list[str]:
        """The members of a list in main.cf, and of each override of it in master.cf."""
        overrides = [self.main.expand(entry.options.get(name, "")) for entry in self.entries]
        return [item for value in (self.main[name], *overrides) for item in items(value)]

    def free_port(self, wanted: int, *also_taken: int) -> int:
        """The first port from `wanted` on that Postfix's settings do not mention."""
        text = without_comments(f"{self.main.text}\n{self.master}")
        taken = {*map(int, re.findall(r"\b[0-9]{5}\b", text)), *also_taken}
        return next(port for port in range(wanted, 65536) if port not in taken)

    def hostname(self) -> str:
        return name if _DOMAIN.fullmatch(name := self.main["myhostname"].lower()) else ""

    def domains(self) -> list[str]:
        names = [
            each
            for name in DOMAIN_LISTS
            for item in items(self.main[name])
            for each in self._keys(name, item)
        ]
        return sorted({name.lower() for name in names if _DOMAIN.fullmatch(name.lower())})

    def milter_name(self, listen: Address) -> str:
        """Our address as Postfix writes it. A socket is named from the queue folder, which is the chroot."""
        if listen.path:
            return f"unix:{listen.path.removeprefix(self.main['queue_directory'] + '/')}"
        host = {"0.0.0.0": "127.0.0.1", "::": "127.0.0.1"}.get(listen.host, listen.host)
        return f"inet:[{host}]:{listen.port}" if ":" in host else f"inet:{host}:{listen.port}"

    def with_milter(self, milter: str, release_port: int | None) -> dict[str, str]:
        """Both files, with our milter last wherever mail comes in, and with a port for released mail."""
        main, master, item = self.main, self.master, milter
        if main["milter_default_action"] in ("reject", "quarantine"):  # our being down must not cost mail
            item = f"{{ {milter}, default_action=tempfail }}"
        if not _names(main["smtpd_milters"] + " " + main["smtpd_milter_maps"], milter):
            main = main.with_item("smtpd_milters", item)
            if main["smtpd_milter_maps"]:
                self._note(f"Clients in smtpd_milter_maps are filtered only if you add {milter} there.")
        # Locally submitted mail would bounce on a rejection, so that list keeps what it had.
        if _names(main["non_smtpd_milters"], milter):
            main = main.with_value("non_smtpd_milters", _others(main["non_smtpd_milters"], milter, ", "))
            self._note("non_smtpd_milters no longer follows smtpd_milters: add or remove milters in both.")
        for entry in reversed(self.entries):
            if _names(local := main.expand(entry.options.get("non_smtpd_milters", "")), milter):
                master = entry.with_option(master, "non_smtpd_milters", _others(local, milter, ","))
            elif (
                entry.command == "smtpd"
                and (value := self._milters_of(entry, main, milter, item)) is not None
            ):
                master = entry.with_option(master, "smtpd_milters", value)
        if release_port and not any(entry.port == str(release_port) for entry in self.entries):
            snippet = shipped("config/postfix/reinjection.master.cf").replace(":10026", f":{release_port}")
            master = with_lines(master, snippet.replace("Append to master.cf. ", ""))
        return {MAIN_CF: main.text, MASTER_CF: master}

    def _milters_of(self, entry: MasterEntry, main: MainCf, milter: str, item: str) -> str | None:
        """What a port's own smtpd_milters must become, or None if the port is right as it is."""
        options = entry.options
        own = options.get("smtpd_milters")
        lists = (
            "$smtpd_milters" if own is None else own,
            options.get("smtpd_milter_maps", "$smtpd_milter_maps"),
        )
        has_ours = _names(main.expand(" ".join(lists)), milter)
        skips = "no_milters" in main.expand(
            options.get("receive_override_options", "$receive_override_options")
        )
        is_public = entry.port in ("smtp", "25") and not entry.is_loopback
        takes_back = (
            entry.is_loopback
            and entry.port not in SUBMISSION
            and any(options.get(name) == "" for name in FILTERS)
        )
        # Milters see no content in front of a proxy filter, so there we stand on the port behind it.
        is_needed = takes_back if self.everywhere("smtpd_proxy_filter") else is_public
        if is_needed and skips:
            self._note(f"Mail on {entry.name} is not filtered until you take no_milters out of its options.")
        if takes_back and not is_needed:  # that mail has been judged already
            return (
                _others(main.expand(own or "$smtpd_milters"), milter, ",") if has_ours and not skips else None
            )
        if not has_ours and own is not None and (own or is_needed):
            return ",".join([*items(own), item])
        return None

    def _keys(self, setting: str, item: str) -> Iterator[str]:
        kind, colon, place = item.removeprefix("proxy:").partition(":")
        if item.startswith("/"):
            yield from items(without_comments(self._read(item) or ""))
        elif not colon:
            yield item
        elif kind == "inline":
            yield from re.findall(r"([^\s,{}=]+)\s*=", place)
        elif kind in TEXT_TABLES and (table := self._read(place)) is not None:
            yield from re.findall(r"(?m)^[^\s#]\S*", table)
        else:
            self._note(f"Add the domains in {item} ({setting}) to policy.own_domains yourself.")


def _names(value: str, milter: str) -> bool:
    return bool(re.search(rf"{re.escape(milter)}\b", value.replace("inet:localhost:", "inet:127.0.0.1:")))


def _others(value: str, milter: str, separator: str) -> str:
    return separator.join(item for item in items(value) if not _names(item, milter))
