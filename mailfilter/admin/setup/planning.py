"""Working out what `setup` should do on a server. Nothing here changes it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from mailfilter.admin.setup import service
from mailfilter.admin.setup.dovecot import RULE, Dovecot
from mailfilter.admin.setup.journal import Journal
from mailfilter.admin.setup.mailboxes import Mailboxes, find_mailboxes
from mailfilter.admin.setup.other_filters import earlier_filter, later_filter
from mailfilter.admin.setup.postfix import Postfix
from mailfilter.admin.setup.root import Root
from mailfilter.admin.setup.service import CONFIG
from mailfilter.admin.setup.steps import RELOADS, Command, Program, Step
from mailfilter.api.errors import MailfilterError
from mailfilter.config import SYSTEM_CONFIG, SYSTEM_STATE, Config, load_config

START: list[Command] = [
    ("systemd-sysusers", "mailfilter.conf"),
    *RELOADS[Program.MAILFILTER],
    ("systemctl", "enable", "mailfilter"),
    ("systemctl", "restart", "mailfilter"),
]
START_DIGESTS: Command = ("systemctl", "enable", "--now", os.path.basename(service.DIGEST_TIMER))


@dataclass
class Plan:
    milter: str = ""
    """Our address as Postfix names it."""
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the postmaster should know, or do by hand."""
    lessons: list[Command] = field(default_factory=list)
    """The first `learn` and `evaluate`, if there is mail for them."""


def plan_setup(root: Root, journal: Journal) -> Plan:
    """The plan starts from the files as they would be without us, so a second one adds nothing."""
    plan = Plan()
    note = plan.notes.append
    postfix, dovecot = Postfix(journal.original, note), Dovecot(root, journal.original)
    mailboxes = find_mailboxes(root, postfix, dovecot)
    if root.exists(CONFIG):
        files, config = {}, load_config(root.locate(CONFIG))
        note(f"{CONFIG} exists, and stays as it is.")
    elif journal.original(service.UNIT) and postfix.free_port(10025) != 10025:
        raise MailfilterError("mailfilter seems to be Postfix's proxy on port 10025; take that out first")
    else:
        values = _found_settings(root, postfix, mailboxes)
        files, config = {CONFIG: service.config_text(values)}, load_config(Path(os.devnull), values)
    if not (listen := config.milter.listen):
        raise MailfilterError(
            f"{CONFIG} exists and has no `milter.listen`; set that, or move the file away to get a new one"
        )
    files |= service.unit_files(config)
    hop = config.smtp.next_hop
    release_port = hop.address.port if hop.protocol == "smtp" and hop.address.host == "127.0.0.1" else None
    plan.milter = postfix.milter_name(listen)
    filing = dovecot.with_rule(mailboxes.junk_name) if dovecot.is_present and not dovecot.lacks_sieve else {}
    checked, reloaded = RELOADS[Program.DOVECOT]
    plugins = [f"{SYSTEM_CONFIG.parent}/plugins"]
    start = [*START, START_DIGESTS] if service.DIGEST_TIMER in files else START
    plan.steps = [
        Step(Program.MAILFILTER, journal.changes(files), start, folders=plugins),
        Step(Program.DOVECOT, journal.changes(filing), [checked, ("sievec", RULE), reloaded]),
        Step(
            Program.POSTFIX,
            journal.changes(postfix.with_milter(plan.milter, release_port)),
            RELOADS[Program.POSTFIX],
        ),
    ]
    # Postfix is changed only once the daemon is known to have started, even if our files are there already.
    plan.steps = [
        step for step in plan.steps if step.changes or (step is plan.steps[0] and plan.steps[-1].changes)
    ]
    plan.notes += _config_notes(config) + _filing_notes(postfix, dovecot)
    plan.notes += _shadow_notes(root, postfix, plan.milter) if config.policy.shadow else []
    plan.lessons = _lessons(root, mailboxes)
    return plan


def _found_settings(root: Root, postfix: Postfix, mailboxes: Mailboxes) -> dict[str, object]:
    """The keys of a new config, with their values."""
    release_port = postfix.free_port(10026)
    metrics_port = postfix.free_port(10027, release_port)
    listen = f"127.0.0.1:{postfix.free_port(10028, release_port, metrics_port)}"
    found = {
        "smtp.next_hop": f"smtp://127.0.0.1:{release_port}",
        "smtp.hostname": postfix.hostname(),
        "milter.listen": listen,
        "metrics.listen": metrics_port != 10027 and f"127.0.0.1:{metrics_port}",
        "dns.resolvers": service.resolvers(root),
        "policy.own_domains": postfix.domains(),
        "policy.shadow": bool(earlier_filter(root, postfix, listen) or later_filter(root, postfix)),
        "learning.junk_folders": mailboxes.junk_folders,
    }
    return {"smtp.enabled": False} | {key: value for key, value in found.items() if value}


def _config_notes(config: Config) -> list[str]:
    notes = []
    if not config.dns.resolvers:
        notes.append("No resolver is set, so SPF, DKIM and DMARC stay off: set dns.resolvers.")
    if not config.learning.junk_folders:
        notes.append(
            "No Maildirs are known, so users' moves teach nothing yet: set learning.junk_folders and run "
            "this again, or use IMAPSieve (docs/learning.md)."
        )
    if "/home" in service.granted_folders(config):
        notes.append(f"The daemon may read all of /home. To grant less, edit {service.READ_MAILDIRS}.")
    return notes


def _filing_notes(postfix: Postfix, dovecot: Dovecot) -> list[str]:
    notes = []
    delivery = " ".join(
        postfix.main[name] for name in ("virtual_transport", "mailbox_transport", "mailbox_command")
    )
    if not dovecot.is_present:
        notes.append("There is no Dovecot. Spam is marked `X-Spam-Flag: YES`, for your mail store to file.")
    elif dovecot.lacks_sieve:
        notes.append("Spam is marked but not filed to Junk: install dovecot-sieve, and run this again.")
    elif "lmtp" not in delivery and "dovecot" not in delivery:
        notes.append(
            "Postfix does not seem to deliver through Dovecot; only mail that does is filed to Junk."
        )
    return notes


def _shadow_notes(root: Root, postfix: Postfix, milter: str) -> list[str]:
    earlier, later = earlier_filter(root, postfix, milter), later_filter(root, postfix)
    comparison = "`mailfilter history --disagreements` lists the mail on which the two differ."
    if later and not earlier:
        comparison = "That filter runs after the milters, so only `evaluate` can compare the two."
    return [
        f"mailfilter is in shadow mode beside another filter ({earlier or later or 'none is left'}): "
        f"it judges mail and changes none. {comparison} To take over, remove that filter, "
        "set policy.shadow = false and reload."
    ]


def _lessons(root: Root, mailboxes: Mailboxes) -> list[Command]:
    """`evaluate` stores nothing, so it may take all of Junk for spam. `learn` takes only users' own moves."""

    def given(option: str, patterns: list[str]) -> list[str]:
        return [word for each in filter(root.glob, patterns) for word in (option, str(root.locate(each)))]

    ham, junk = given("--ham", mailboxes.maildirs), given("--junk", mailboxes.junk_folders)
    if not (ham and junk):
        return []
    place = []
    if not root.is_this_machine:
        place = ["--config", str(root.locate(CONFIG)), "--state", str(root.locate(str(SYSTEM_STATE)))]
    return [
        (service.PROGRAM, "learn", *ham, *junk, *place),
        (service.PROGRAM, "evaluate", *ham, *given("--spam", mailboxes.junk_folders), *place),
    ]
