"""The front ends' and the policy's config: safe by default, and a mistake is named."""

import re
import tomllib

import pytest

from mailfilter import frontends
from mailfilter.api.errors import ConfigError
from mailfilter.config import load_config
from mailfilter.config.serving import Address
from mailfilter.frontends.connections import is_among


def test_by_default_only_loopback_is_bound_and_served():
    config = load_config(None)
    assert frontends.addresses(config) == {"smtp": "127.0.0.1:10025"}
    for section in (config.smtp, config.milter, config.spamd):
        assert [is_among(peer, section.peers) for peer in ("127.0.0.1", "::1", "192.0.2.1", "unknown")] == [
            True,
            True,
            False,
            False,
        ]


@pytest.mark.parametrize(
    ("text", "parts"),
    [("localhost:25", ("localhost", 25, "")), ("[::1]:25", ("::1", 25, "")), ("unix:/a b", ("", 0, "/a b"))],
)
def test_addresses(text, parts):
    address = Address(text)
    assert (address.host, address.port, address.path) == parts


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('smtp.listen = ":25"', "smtp.listen"),
        ("smtp.listen = 25", "smtp.listen"),
        ('milter.listen = "host:65536"', "milter.listen"),
        ('smtp.next_hop = "host:25"', "smtp.next_hop"),
        ('smtp.next_hop = "smtp://127.0.0.1:10025"', "loop"),
        ('smtp.peers = ["0.0.0.0/0"]', "strangers"),
        ('smtp.peers = ["2000::/3"]', "strangers"),
        ('smtp.mode = "mx"', "domains"),
        ('smtp.domains = ["example.com"]', "mx"),
        ("policy.reject = 0.99", "smtp.mode"),
        ('policy.recipients."example.com".reject = 1', "smtp.mode"),
        ("policy.spam = 5", "policy.spam"),
        ('policy.allow = ["example.org"]', "trusted_authserv_ids"),
        ('policy.block = ["*.example.org"]', "policy.block"),
        ('policy.block = ["192.0.2.300"]', "policy.block"),
        ("policy.block = [5]", "policy.block"),
        ('policy.subject_tag = "[Werbung]"', "subject_tag"),
        ("limits.connections = 0", "limits.connections"),
    ],
)
def test_a_mistake_is_named(toml, words):
    with pytest.raises(ConfigError, match=re.escape(words)):
        frontends.check(load_config(None, tomllib.loads(toml)))
