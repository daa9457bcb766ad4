"""The records that the tests in this folder share."""

from tests.support.dns import SigningKey, txt

GOOD, OTHER = "192.0.2.1", "198.51.100.1"
RSA, ED25519 = SigningKey("example.org"), SigningKey("example.org", "ed25519")
SUBDOMAIN, STRANGER = SigningKey("news.example.org"), SigningKey("evil.example")
REVOKED, UNPUBLISHED, ONLY_APEX = (
    SigningKey("example.org", selector=name) for name in ("old", "new", "apex")
)
STRICT, TENANT = SigningKey("mail.strict.example"), SigningKey("one.host.example")
KEYS = [RSA, ED25519, SUBDOMAIN, STRANGER, STRICT, TENANT]

SPF = {
    "example.org": "ip4:192.0.2.0/25 ip6:2001:db8::/32 -all",
    "bounce.example.org": "redirect=example.org",
    "evil.example": "+all",
    "soft.example": "include:example.org ~all",
    "open.example": "ip4:192.0.2.1",
    "hosts.example": "a:web.hosts.example/24 mx -all",
    "ptr.example": "ptr:hosts.example -all",
    "macro.example": "exists:%{l}.%{ir}.%{v}._spf.%{d} -all",
    "late-fault.example": "ip4:192.0.2.1 ip4:192.0.2.300",
    "loop.example": "include:loop.example",
    "void.example": "a:a.none.example a:b.none.example a:c.none.example +all",
    "lost.example": "include:none.example +all",
    "long.example": " ".join(f"ip4:10.0.{n}.0/24" for n in range(150)) + " ip4:192.0.2.1 -all",
    "number.example": "a:%{d" + "9" * 5000 + "} -all",
    "twice.example": "+all",
}
DMARC = {
    "example.org": "p=reject; sp=quarantine",
    "strict.example": "p=quarantine; adkim=s",
    "trial.example": "p=reject; t=y",
    "old-trial.example": "p=quarantine; pct=0",
    "absent.example": "p=none; np=reject",
    "sloppy.example": "P = Reject ; rua ; pct=50",
    "typo.example": "p=rejekt",
    "host.example": "p=reject; psd=y",
    "twice.example": "p=reject",
}
RECORDS = [
    *(key.record for key in KEYS),
    *(txt(name, f"v=spf1 {text}") for name, text in SPF.items()),
    *(txt(f"_dmarc.{name}", f"v=DMARC1; {text}") for name, text in DMARC.items()),
    txt(REVOKED.name, "v=DKIM1; p="),
    txt(ONLY_APEX.name, f"{ONLY_APEX.text}; t=s"),
    txt("example.org", "site-verification=1"),
    txt("twice.example", "v=spf1 -all"),
    txt("_dmarc.twice.example", "v=DMARC1; p=none"),
    "alias.example CNAME example.org",
    "web.hosts.example A 192.0.2.200",
    "hosts.example MX 10 mx.hosts.example",
    "mx.hosts.example A 198.51.100.1",
    "1.100.51.198.in-addr.arpa PTR mx.hosts.example",
    "1.2.0.192.in-addr.arpa PTR mx.hosts.example",
    "ann\\+x\\=y.1.2.0.192.in-addr._spf.macro.example A 127.0.0.2",
    "real.absent.example A 192.0.2.9",
    "brief.example 0 A 192.0.2.9",
    *(f"{name}.clients.example A 127.0.0.2" for name in ("2.0.0.127", "1.100.51.198")),
    "1" + ".0" * 23 + ".8.b.d.0.1.0.0.2.clients.example A 127.0.0.4",
    *(f"{n}.113.0.203.clients.example A {code}" for n, code in enumerate(["127.0.0.1", "127.255.255.254"])),
    *(f"{name}.links.example A 127.0.1.2" for name in ("test", "evil.co.uk")),
    "*.refusing.example A 127.255.255.254",
    "*.parked.example A 192.0.2.80",
    "*.everybody.example A 127.0.0.2",
]


def letter(author="ann@example.org", body=b"Hello,  Bob. \r\n\r\n"):
    return b"From: Ann <%s>\r\nTo: bob@example.com\r\nSubject: Figures\r\n\r\n%s" % (author.encode(), body)
