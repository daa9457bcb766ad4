"""Telling an organisation's domain from one where anybody can have an address."""

from mailfilter.mail.domains import registered_domain

_FREE_MAIL = frozenset(
    """
    gmail googlemail outlook hotmail live msn yahoo ymail aol icloud me mac proton protonmail pm gmx web mail
    email yandex zoho zohomail fastmail tutanota tuta posteo mailbox qq 163 126 sina naver daum rediffmail
    orange wanadoo free laposte libero virgilio t-online seznam wp onet uol comcast att verizon btinternet
    """.split()  # noqa: SIM905
)


def domain_of(address: str) -> str:
    return registered_domain(address.rpartition("@")[2][-255:])


def organisation_of(address: str) -> str:
    """The address's registered domain, or nothing if anybody can have an address there."""
    domain = domain_of(address)
    return "" if domain.partition(".")[0] in _FREE_MAIL else domain
