import pytest

from mailfilter import Message


@pytest.mark.parametrize(
    ("field", "name"),
    [
        ("A@b.example", ""),
        ("Ann <a@b.example>", "Ann"),
        ("a@b.example (Ann)", "Ann"),
        ("a@b.example (Ann <boss@bank.example>)", "Ann <boss@bank.example>"),
        ("Ann <a@b.example> (<boss@bank.example>)", "Ann"),
        ('"boss@bank.example" <a@b.example>', "boss@bank.example"),
        ('"<boss@bank.example>" <a@b.example>', "<boss@bank.example>"),
        ("boss@bank.example <a@b.example>", "boss@bank.example"),
        ("Boss <boss@bank.example> <a@b.example>", "Boss <boss@bank.example>"),
        ("=?utf-8?q?Bo_=3Cboss@bank.example=3E=2C?= <a@b.example>", "Bo <boss@bank.example>,"),
        ("=?utf-8?q?Ann_=22=28?= <a@b.example>", 'Ann "('),
        ("=?utf-8?b?QW5uIDxhQGIuZXhhbXBsZT4=?=", "Ann"),
        ("Lee, Ann <a@b.example>", "Lee, Ann"),
        ("Ann@Home, Inc. <a@b.example>", "Ann@Home, Inc."),
        ("Ann [shop] <a@b.example>", "Ann [shop]"),
        ("Shop: Ann <a@b.example>", "Shop: Ann"),
        ("Team: Ann <a@b.example>;", "Ann"),
        ('"Ann <a@b.example>', "Ann"),
        ("Ann (x <a@b.example>", "Ann  x"),
        ("Ann a@b.example", "Ann"),
        ("Ann\n <a@b.example>, Bob <c@d.example>", "Ann"),
        ("a@b.example, Bob <c@d.example>", ""),
        ("\u0410nn <a@b.example>", "Ann"),
        pytest.param("(" * 5000 + "<a@b.example>", "", id="many comments"),
    ],
)
def test_the_sender_is_the_address_and_never_the_name(field, name):
    message = Message(f"From: {field}\n\n".encode())
    assert (message.sender, message.sender_name) == ("a@b.example", name)


def test_any_field_gives_its_addresses():
    message = Message(
        b'Reply-To: "Lee, Ann" <a@b.example>, Bob <c@d.example>, e@f.example\n\nCc: x@y.example'
    )
    assert message.addresses("reply-to") == [
        ("Lee, Ann", "a@b.example"),
        ("Bob", "c@d.example"),
        ("", "e@f.example"),
    ]
    assert message.addresses("cc") == []
