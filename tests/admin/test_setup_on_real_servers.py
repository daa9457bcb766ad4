"""Debian's Postfix, OpenDKIM and Dovecot, run on the files that `mailfilter setup` has changed."""

import smtplib

from mailfilter.policy.ruling import GTUBE
from tests.admin.test_setup import CONFIG, DOVECOT, MAIN_CF, MASTER_CF, OURS, Server
from tests.support import postfix as postfix_files
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.dns import Dns
from tests.support.dovecot import Dovecot
from tests.support.frontends import mail
from tests.support.hops import wait_for
from tests.support.opendkim import OpenDkim
from tests.support.postfix import Postfix

ANN = "ann@example.com"
THEIR_DOVECOT = """
service lmtp {{
  inet_listener lmtp {{
    port = {port}
  }}
}}
protocol lmtp {{
  mail_plugins = $mail_plugins sieve
}}
plugin {{
  sieve_before = {folder}/sieve/theirs.sieve
}}
"""
THEIR_RULE = 'require ["fileinto", "mailbox"]; if exists "List-Id" { fileinto :create "Lists"; stop; }'


def test_after_setup_mail_is_signed_filtered_and_filed(cleanup, tmp_path):
    postfix, dovecot, dns = cleanup(Postfix()), cleanup(Dovecot()), cleanup(Dns()).start()
    signer = cleanup(OpenDkim()).start_signing("example.org")
    main = postfix_files.MAIN.format(folder=postfix.folder, transport=f"lmtp:[127.0.0.1]:{dovecot.lmtp_port}")
    files = {
        MAIN_CF: f"{main}smtpd_milters = inet:127.0.0.1:{signer.port}\nnon_smtpd_milters = $smtpd_milters\n",
        MASTER_CF: f"{postfix_files.SERVICES}127.0.0.1:{postfix.address[1]} inet n - n - - smtpd\n",
        DOVECOT: dovecot.settings() + THEIR_DOVECOT.format(port=dovecot.lmtp_port, folder=dovecot.folder),
        "etc/resolv.conf": f"nameserver {dns.address}\n",
        "sieve/theirs.sieve": THEIR_RULE,
    }
    server = Server(dovecot.folder, files)
    server.setup("--apply")
    assert server.config()["dns"]["resolvers"] == [dns.address]

    # Tests run side by side, so each of the usual ports gives way to a free one.
    config = server.read(CONFIG).replace('"plugins"', f'"{server.folder}/etc/mailfilter/plugins"')
    with Daemon(tmp_path, "--milter", ANY_PORT, config=config) as daemon:
        server.write(MAIN_CF, server.read(MAIN_CF).replace(OURS, f"inet:{daemon.addresses['milter']}"))
        server.write(MASTER_CF, server.read(MASTER_CF).replace(":10026", f":{postfix.back_port}"))
        dovecot.start_from(server.folder / DOVECOT)
        postfix.start_from(server.folder / "etc/postfix")
        with smtplib.SMTP(*postfix.address, "client.example") as client:
            for content in (
                mail(),
                mail(body=GTUBE.encode() + b"\r\n"),
                mail(headers=b"List-Id: <a.test>\r\n"),
            ):
                client.sendmail("ann@example.org", [ANN], content)
        for mailbox in ("", "Junk", "Lists"):
            [delivered] = wait_for(lambda: dovecot.messages(ANN, mailbox))  # noqa: B023
            assert b"\nX-Mailfilter: " in delivered and b"spf=none" in delivered
            assert signer.has_signed(delivered)
    assert server.postconf("non_smtpd_milters") == [f"inet:127.0.0.1:{signer.port}"]
