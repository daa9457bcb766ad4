"""The digest itself: plain text, in which the only link is ours."""

import re
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid

from mailfilter.admin.own_mail import obstacle
from mailfilter.admin.wording import counted, is_plain_address, one_line, short_time, visible
from mailfilter.config import Config
from mailfilter.store.record import Record

LISTED = 100
LONGEST_LINE = 998  # RFC 5322's limit. At the usual 78, the link would be broken by an encoding.

_LINK_MARK = re.compile(r"(?<=\w)\.(?=[^\W\d]{2})|(?<=www)\.|:(?=//)", re.I)


def compose(config: Config, user: str, records: list[Record], link: str) -> bytes:
    """`records` are oldest first. The newest are listed, and the page has the rest."""
    sender, news = str(config.digest.sender), counted(len(records), "new message")
    lines = [
        f"The spam filter is holding {news} for {user}.",
        "To read or release any that you want, open your page:",
        "",
        link,
        "",
    ]
    for record in reversed(records[-LISTED:]):
        author = one_line(record.author or record.sender) or "an unknown sender"
        lines += [
            f"{short_time(record.time)}  {author if is_plain_address(author) else _unlinked(author)}",
            f"    {_unlinked(one_line(record.subject)) or '(no subject)'}",
            *([f"    {why} Only the postmaster can release it."] if (why := obstacle(record)) else []),
            "",
        ]
    if len(records) > LISTED:
        lines += [f"Your page lists the other {len(records) - LISTED:,}.", ""]
    kept, valid = counted(config.policy.quarantine_days, "day"), counted(config.digest.link_days, "day")
    lines += [
        f"If you want none of them, do nothing. Held mail is deleted after {kept}.",
        f"The link works for {valid}, for whoever has it, so do not forward this message.",
    ]
    mail = EmailMessage(SMTP.clone(max_line_length=LONGEST_LINE, utf8=not user.isascii()))
    mail["From"], mail["To"], mail["Subject"] = f"Spam filter <{sender}>", user, f"{news} held for you"
    mail["Date"], mail["Message-ID"] = formatdate(localtime=True), make_msgid(domain=sender.partition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"  # RFC 3834: an absence notice must not answer it
    mail.set_content(visible("\n".join(lines)))
    return mail.as_bytes()


def _unlinked(text: str) -> str:
    """A mail reader would make a link of a URL or a domain, and a spammer's link must not arrive as ours."""
    return _LINK_MARK.sub(r"[\g<0>]", text)
