"""The steps of the demo."""

import signal
import time
from contextlib import suppress
from email.parser import BytesHeaderParser
from pathlib import Path

import click

from mailfilter.demo import samples
from mailfilter.demo.private import ANY_PORT, PrivateDaemon

COLOURS = {"ham": "green", "unsure": "yellow", "spam": "red"}
CONFIG = """
learning.quiet_seconds = 0.2
history.copy_days = 1
policy.recipients."ann@example.org".quarantine = 0.5
"""


def run(folder: Path, *, web: bool) -> None:
    mail = samples.load()
    flags = ("--web", ANY_PORT) if web else ()
    daemon = PrivateDaemon(folder, *flags, config=CONFIG)
    for label in ("ham", "spam"):
        daemon.drop(label, mail[label])
    _step(1, "Start a daemon in a temporary folder")
    with daemon:
        _say(f"It takes SMTP on {daemon.addresses['smtp']} and delivers to a Maildir.")

        _step(
            2,
            f"Teach it: {len(mail['ham'])} messages are in its ham/ folder, {len(mail['spam'])} in spam/",
        )
        _say("It finds them and trains by itself...")
        _say(f"Model {daemon.wait_for(lambda: daemon.health()['model'], 'the first model')} is live.")

        _step(3, "Send it mail that it has not seen")
        _say(click.style(f"{'verdict':8}{'score':7}{'subject':34}each member's vote", dim=True))
        miss, like = mail["campaign"]
        for raw in (*mail["new_ham"], *mail["new_spam"]):
            _show(daemon.deliver(raw))
        missed = daemon.deliver(miss)
        if _show(missed) != "spam":
            _say("The last one is a scam that is worded like office mail, and it got through.")

        _step(
            4, "Drop that message into spam/, then send the scam's next message: another name, another link"
        )
        _correct(daemon, missed, like)
        if web:
            _step(5, "Look at it in the console")
            _open_console(daemon, mail)

    click.echo("\nThe daemon has stopped. The sample mail is model-written. To begin on your own mail:\n")
    _say("mailfilter learn --ham PATH --spam PATH")
    _say("mailfilter train")
    _say("mailfilter serve --next-hop maildir:DIR")
    if not web:
        click.echo("\n`make demo WEB=1` or `mailfilter demo --web` ends in the console.")


def _open_console(daemon: PrivateDaemon, mail: dict[str, list[bytes]]) -> None:
    from mailfilter.demo.console import fill  # it needs the extra `web`

    for name, value in fill(daemon, mail).items():
        _say(f"{name + ':':12}{value}")
    _say("The traffic of earlier hours is made up, so that the chart has something to show.")
    with suppress(KeyboardInterrupt):
        _say("Press Ctrl-C to stop.")
        signal.pause()


def _correct(daemon: PrivateDaemon, missed: bytes, like: bytes) -> None:
    began = time.monotonic()
    daemon.drop("spam", [missed])

    def caught() -> bytes | None:
        delivered = daemon.deliver(like)
        return delivered if b"X-Spam-Flag: YES" in delivered else None

    delivered = daemon.wait_for(caught, "the correction")
    _show(delivered)
    how = (
        "a correction overrules the vote at once" if b"reason=correction" in delivered else "it has retrained"
    )
    _say(f"Caught {time.monotonic() - began:.1f} s later: {how}. It was delivered with:\n")
    for line in delivered.decode().splitlines():
        if line.startswith(("X-Spam", "X-Mailfilter")):
            _say(click.style(line, dim=True))


def _show(delivered: bytes) -> str:
    """Print a row for a delivered message from its own headers, and return its verdict."""
    headers = BytesHeaderParser().parsebytes(delivered)
    verdict, *pairs = (field.strip() for field in headers["X-Mailfilter"].split(";"))
    fields = dict(pair.split("=", 1) for pair in pairs)
    votes = "  ".join(fields["votes"].replace(":", " ").split(","))
    label = click.style(f"{verdict:8}", fg=COLOURS.get(verdict), bold=True)
    _say(f"{label}{float(fields['score']):<7.3f}{headers['Subject']:34}{votes}")
    return str(verdict)


def _step(number: int, title: str) -> None:
    click.secho(f"\n{number}. {title}", bold=True)


def _say(line: str) -> None:
    click.echo(f"   {line}")
