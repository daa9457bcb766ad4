"""`mailfilter setup`, always on a root of the test's own."""

import os
import shlex
import subprocess
import tomllib

import pytest
from click.testing import CliRunner

from mailfilter.admin.setup.journal import Journal
from mailfilter.admin.setup.planning import plan_setup
from mailfilter.admin.setup.root import Root
from mailfilter.admin.setup.service import PROGRAM
from mailfilter.api.errors import MailfilterError
from mailfilter.cli import mailfilter
from mailfilter.config import load_config
from tests.support.mail import ham, spam
from tests.support.site import Site, pitch

OURS = "inet:127.0.0.1:10028"
MAIN_CF, MASTER_CF = "etc/postfix/main.cf", "etc/postfix/master.cf"
CONFIG, DOVECOT = "etc/mailfilter/mailfilter.toml", "etc/dovecot/dovecot.conf"
MAIN = """myhostname = mx.example.com
mydestination = $myhostname, localhost.$mydomain, localhost
virtual_mailbox_domains = hash:/etc/postfix/domains
smtpd_milters = inet:localhost:8891
non_smtpd_milters = $smtpd_milters
"""
FILES = {
    MAIN_CF: MAIN,
    MASTER_CF: "smtp inet n - y - - smtpd\n#  -o smtpd_milters=\n",
    "etc/postfix/domains": "# ours\nExample.com OK\nexample.net OK\n",
    "etc/resolv.conf": "#nameserver 127.0.0.2\nnameserver 127.0.0.1:5399\n",
    DOVECOT: "!include conf.d/*.conf\n",
    "etc/dovecot/conf.d/10-mail.conf": "mail_location = maildir:/var/vmail/%d/%n # virtual\n",
}


class Server:
    def __init__(self, folder, files=()):
        self.folder = folder
        for name, text in (FILES | dict(files)).items():
            self.write(name, text)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)

    def read(self, name):
        return (self.folder / name).read_bytes().decode(errors="replace")

    def setup(self, *options):
        result = CliRunner().invoke(
            mailfilter, ["setup", "--root", str(self.folder), *options], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    def config(self):
        return tomllib.loads(self.read(CONFIG))

    def tree(self):
        return {
            each: (each.is_file() and each.read_bytes(), each.stat().st_mode)
            for each in self.folder.rglob("*")
        }

    def postconf(self, *arguments):
        """What the real Postfix makes of the files."""
        if not os.path.exists("/usr/sbin/postconf"):
            pytest.skip("needs postconf")
        for name in (MAIN_CF, MASTER_CF):
            os.utime(self.folder / name, (0, 0))
        command = ["/usr/sbin/postconf", "-c", self.folder / "etc/postfix", "-xh", *arguments]
        return subprocess.check_output(command, text=True).replace(",", " ").split()


def test_it_shows_first_keeps_copies_runs_twice_and_is_undone(tmp_path):
    server = Server(tmp_path, {MAIN_CF: b"# caf\xe9\r\n" + MAIN.replace("\n", "\r\n").encode().rstrip()})
    (tmp_path / MAIN_CF).chmod(0o640)
    before = server.tree()
    assert f"+ smtpd_milters = inet:localhost:8891, {OURS}" in server.setup()
    assert server.tree() == before
    server.setup("--apply")
    after = server.tree()
    assert after[tmp_path / f"{MAIN_CF}.before-mailfilter"] == before[tmp_path / MAIN_CF]
    assert after[tmp_path / MAIN_CF][1] == before[tmp_path / MAIN_CF][1]
    config = load_config(tmp_path / CONFIG)
    assert config.policy.own_domains == ("example.com", "example.net", "mx.example.com")
    assert (config.dns.resolvers, config.policy.shadow) == (("127.0.0.1:5399",), False)
    assert list(map(str, config.learning.junk_folders)) == ["/var/vmail/*/*/.Junk"]
    assert "BindReadOnlyPaths=-/var/vmail\n" in server.read(
        "etc/systemd/system/mailfilter.service.d/read-maildirs.conf"
    )
    assert "nothing to change" in server.setup("--apply")
    assert "remove" in server.setup("--undo")
    assert server.tree() == after
    server.setup("--undo", "--apply")
    assert server.tree() == before
    assert "nothing to undo" in server.setup("--undo", "--apply")


@pytest.mark.parametrize("again", [False, True])
def test_later_edits_survive_a_second_run_and_undoing(tmp_path, again):
    server = Server(tmp_path)
    server.setup("--apply")
    server.write(MAIN_CF, server.read(MAIN_CF).replace(OURS, f"{OURS} inet:localhost:8893") + "biff = no\n")
    server.write(CONFIG, edited := server.read(CONFIG).replace("10028", "10030"))
    if again:
        server.setup("--apply")
        assert server.postconf("smtpd_milters")[1:] == ["inet:localhost:8893", "inet:127.0.0.1:10030"]
    server.setup("--undo", "--apply")
    assert server.read(MAIN_CF) == MAIN.replace("8891", "8891 inet:localhost:8893") + "biff = no\n"
    assert server.read(f"{CONFIG}.undone") == edited and not (tmp_path / CONFIG).exists()


@pytest.mark.parametrize(
    ("main", "milters", "local"),
    [
        ("", [], []),
        ("smtpd_milters =\nnon_smtpd_milters = ${smtpd_milters}", [], []),
        ("smtpd_milters = a:0\nsmtpd_milters = a:1,\n# b:2\n\n\tc:3,\n# end\n", ["a:1", "c:3"], []),
        (
            "dkim = a:1\nsmtpd_milters = $dkim\nall = $(smtpd_milters)\nnon_smtpd_milters = $all z:9",
            ["a:1"],
            ["a:1", "z:9"],
        ),
        (f"smtpd_milters = a:1 {OURS}\nnon_smtpd_milters = $smtpd_milters\n", ["a:1"], ["a:1"]),
    ],
)
def test_our_milter_comes_last_and_local_mail_keeps_its_own(tmp_path, main, milters, local):
    server = Server(tmp_path, {MAIN_CF: main, CONFIG: 'milter.listen = "127.0.0.1:10028"'})
    server.setup("--apply")
    assert server.postconf("smtpd_milters") == [*milters, OURS]
    assert server.postconf("non_smtpd_milters") == local


def test_ports_with_milters_of_their_own_get_ours_and_mail_that_comes_back_does_not(tmp_path):
    master = (
        "smtp inet n - y - - smtpd -o smtpd_milters=\n"
        "submission inet n - y - - smtpd\n  -o { smtpd_milters = { a:1, default_action=accept } }\n"
        "2525 inet n - y - - smtpd\n  -o smtpd_milters=\n"
        "127.0.0.1:10026 inet n - y - - smtpd\n  -o content_filter=\n"
    )
    server = Server(tmp_path, {MASTER_CF: master})
    server.setup("--apply")
    ports = ("smtp", "submission", "2525", "127.0.0.1:10026", "127.0.0.1:10027")
    found = [server.postconf("-P", f"{port}/inet/smtpd_milters") for port in ports]
    ours = "inet:127.0.0.1:10029"
    assert found == [
        [ours],
        ["{", "a:1", "default_action=accept", "}", ours],
        [],
        ["inet:localhost:8891"],
        [],
    ]
    assert server.config()["smtp"]["next_hop"].endswith(":10027")


def test_mail_is_not_rejected_while_we_are_down(tmp_path):
    server = Server(tmp_path, {MAIN_CF: "milter_default_action = reject\n"})
    server.setup("--apply")
    assert server.postconf("smtpd_milters") == ["{", OURS, "default_action=tempfail", "}"]


@pytest.mark.parametrize(
    ("files", "shadow"),
    [
        ({MAIN_CF: "smtpd_milters = inet:localhost:11332"}, True),
        ({MAIN_CF: "smtpd_milters = unix:/spamass/spamass.sock"}, True),
        ({MAIN_CF: "smtpd_milters = inet:localhost:9900", "etc/rspamd/rspamd.conf": ""}, True),
        ({MAIN_CF: "content_filter = smtp-amavis:[127.0.0.1]:10024"}, True),
        ({MASTER_CF: "smtp inet n - y - - smtpd\n -o content_filter=sa\n"}, True),
        ({"etc/procmailrc": ":0fw\n| /usr/bin/spamc\n"}, True),
        ({"etc/spamassassin/local.cf": "", MAIN_CF: f"{MAIN}#content_filter = amavis:x\n"}, False),
    ],
)
def test_it_starts_in_shadow_mode_beside_another_filter(tmp_path, files, shadow):
    server = Server(tmp_path, files)
    assert ("shadow mode beside" in server.setup("--apply")) == shadow
    assert server.config()["policy"].get("shadow", False) == shadow


@pytest.mark.parametrize(
    ("settings", "existing", "junk"),
    [
        ("mail_location = maildir:~/Maildir", "home/ann/Maildir", ["/home/*/Maildir/.Junk"]),
        ("mail_location = maildir:~/m\nmail_home = /srv/x/%Ld/%Ln", "", ["/srv/x/*/*/m/.Junk"]),
        ("mail_location = maildir:~:LAYOUT=fs\nuserdb {\nargs = uid=1 home=/m/%u\n}", "", ["/m/*/Junk"]),
        ("mail_location = maildir:/m/%d/%n", "m/example.com/ann/.Spam", ["/m/*/*/.Spam"]),
        ("mail_location = mdbox:/m/%d/%n", "", None),
        (
            "dovecot_config_version = 2.4.0\nmail_driver = maildir\nmail_path = %{home}/Maildir\n"
            "userdb static {\nfields {\nhome = /m/%{user | domain}/%{user | username}\n}\n}\n"
            'namespace inbox {\nmailbox "Bad mail" {\nspecial_use = \\Junk\n}\n}',
            "",
            ["/m/*/*/Maildir/.Bad mail"],
        ),
    ],
)
def test_users_junk_folders_are_found(tmp_path, settings, existing, junk):
    server = Server(tmp_path, {DOVECOT: settings, f"{existing or 'other'}/cur/1": ""})
    server.setup("--apply")
    assert server.config()["learning"].get("junk_folders") == junk
    assert ("sieve_script" in server.read("etc/dovecot/mailfilter.conf")) == ("2.4" in settings)


def test_dovecot_is_left_alone_if_it_has_no_sieve(tmp_path):
    server = Server(tmp_path, {"usr/lib/dovecot/modules/lib10_quota_plugin.so": ""})
    assert "dovecot-sieve" in server.setup("--apply")
    assert server.read(DOVECOT) == FILES[DOVECOT]


def test_links_lead_nowhere_outside_the_root(tmp_path):
    outside, server = Server(tmp_path / "outside"), Server(tmp_path / "root")
    inner = server.folder / outside.folder.relative_to("/")
    inner.mkdir(parents=True)
    (server.folder / "etc/postfix").rename(inner / "postfix")
    (server.folder / "etc/postfix").symlink_to(outside.folder / "postfix")
    (server.folder / "etc/systemd").symlink_to("../../outside/etc")
    before = outside.tree()
    server.setup("--apply")
    assert outside.tree() == before
    assert OURS in (inner / "postfix/main.cf").read_text()


def test_what_it_cannot_work_with_is_refused_before_any_change(tmp_path):
    server = Server(tmp_path, {CONFIG: "[smtp]\nmode = 'after-queue'\n"})
    before = server.tree()
    with pytest.raises(MailfilterError, match=r"has no `milter\.listen`"):
        server.setup("--apply")
    assert server.tree() == before
    (tmp_path / MAIN_CF).unlink()
    with pytest.raises(MailfilterError, match=r"there is no /etc/postfix/main\.cf"):
        server.setup("--apply")


@pytest.mark.parametrize("failing", ["restart", "doveconf", "check"])
def test_a_command_that_fails_leaves_postfix_as_it_was_and_the_next_run_goes_on(tmp_path, failing):
    def run(command):
        if failing in command:
            raise MailfilterError("failed")

    server, root = Server(tmp_path), Root(tmp_path)
    plan = plan_setup(root, journal := Journal(root))
    with pytest.raises(MailfilterError):
        for step in plan.steps:
            journal.apply(step, plan.milter, run)
    assert server.read(MAIN_CF) == MAIN
    assert (server.read(DOVECOT) == FILES[DOVECOT]) == (failing != "check")
    assert "systemctl restart mailfilter" in server.setup("--apply")
    assert server.read(MAIN_CF).count(OURS) == 1


def test_the_offered_learn_reads_the_mailboxes(tmp_path):
    ann = "var/vmail/example.com/ann"
    server = Server(tmp_path, {f"{ann}/cur/1": ham(1), f"{ann}/cur/2": ham(2), f"{ann}/.Junk/cur/3": spam(1)})
    learn, evaluate = map(shlex.split, server.setup("--apply").splitlines()[-2:])
    assert (evaluate[1], evaluate[2:]) == (
        "evaluate",
        [word.replace("--junk", "--spam") for word in learn[2:]],
    )
    said = subprocess.check_output(learn, text=True)
    assert "2 ham" in said and "1 spam" in said, said


def offered_learn(server):
    """Run what `setup` offers. Returns what it printed, and a site that has the state which it filled."""
    learn = shlex.split(server.setup("--apply").splitlines()[-2])
    said = CliRunner().invoke(mailfilter, learn[1:], catch_exceptions=False).output
    (server.folder / "site").mkdir(exist_ok=True)
    (server.folder / "site/state").symlink_to(learn[-1])
    return said, Site(server.folder / "site")


def test_the_first_model_learns_users_moves_as_theirs_and_nothing_that_a_filter_filed(tmp_path):
    server, marks = Server(tmp_path), [b"X-Spam-Flag: YES\r\n", b"X-Mailfilter: spam; score=0.99\r\n"]
    users = {name: f"var/vmail/example.com/{name}" for name in ("ann", "bob", "eve")}
    for number, home in enumerate([*users.values()] * 12):
        server.write(f"{home}/cur/{number}", ham(number))
        server.write(f"{home}/cur/tagged{number}", marks[0] + spam(100 + number))
        server.write(f"{home}/.Junk/cur/{number}", spam(number))
        server.write(f"{home}/.Junk/cur/filed{number}", marks[number % 2] + ham(100 + number))
    for number in range(10):
        server.write(f"{users['ann']}/cur/news{number}", pitch(code=number, topic=number))
        server.write(f"{users['bob']}/.Junk/cur/news{number}", pitch(code=number, topic=20 + number))
    said, site = offered_learn(server)
    assert "46 ham, 46 spam, 36 skipped" in said and "learn --spam" not in said
    spam_by_source = {row["source"]: row["spam"] for row in site.rows("examples", "sources") if row["spam"]}
    assert spam_by_source == {f"user:{name}@example.com": 22 if name == "bob" else 12 for name in users}
    site.run("train")
    assert site.verdict(spam(500), "ann@example.com") == "spam"
    assert site.verdict(pitch(topic=50), "ann@example.com") == "ham"


def test_a_site_whose_junk_only_a_filter_filled_is_told_how_to_get_a_model(tmp_path):
    ann = "var/vmail/example.com/ann"
    files = {f"{ann}/cur/1": ham(1), f"{ann}/.Junk/cur/2": b"X-Spam: Yes\r\n" + spam(1)}
    said, site = offered_learn(Server(tmp_path, files))
    assert "needs 10 more spam" in said and "learn --spam" in said
    assert site.status()["examples"] == {"ham": 1, "spam": 0}
    site.run("learn", "--spam", tmp_path / ann / ".Junk")
    assert site.status()["examples"] == {"ham": 1, "spam": 1}


def test_a_site_with_barely_enough_moves_is_told_that_most_of_junk_was_left_out(tmp_path):
    ann = "var/vmail/example.com/ann"
    files = {f"{ann}/.Junk/cur/{n}": (b"X-Spam: Yes\r\n" if n >= 12 else b"") + spam(n) for n in range(40)}
    said, _ = offered_learn(Server(tmp_path, {f"{ann}/cur/1": ham(1), **files}))
    assert "learned 12 of the 40 in Junk" in said and "learn --spam" in said


def test_the_digest_timer_comes_with_digests_and_goes_with_the_rest(tmp_path):
    server, units = Server(tmp_path), "etc/systemd/system/mailfilter-digest"
    assert "digest" not in server.setup("--apply").replace(str(tmp_path), "")
    turned_on = server.read(CONFIG).replace("[digest]\n", '[digest]\nsender = "postmaster@example.com"\n')
    server.write(CONFIG, turned_on.replace("[web]\n", '[web]\nurl = "https://filter.example.com"\n'))
    assert "$ systemctl enable --now mailfilter-digest.timer" in server.setup("--apply")
    assert f"ExecStart={PROGRAM} quarantine digest\n" in server.read(f"{units}.service")
    assert "OnCalendar" in server.read(f"{units}.timer")
    assert "nothing to change" in server.setup("--apply")
    assert "$ systemctl disable --now mailfilter-digest.timer" in server.setup("--undo", "--apply")
    assert not list(tmp_path.glob(f"{units}*"))


def test_the_folders_of_an_existing_config_are_granted(tmp_path):
    learning = '[learning]\njunk_folders = ["/srv/my mail/*/.Junk"]\nspam = ["/srv/traps"]\n'
    server = Server(tmp_path, {CONFIG: f'milter.listen = "127.0.0.1:10028"\n{learning}'})
    assert '+ BindReadOnlyPaths="-/srv/my mail" -/srv/traps\n' in server.setup()
