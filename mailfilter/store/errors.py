"""The store's one error, apart so that catching it does not import SQLAlchemy."""

from mailfilter.api.errors import MailfilterError


class StoreError(MailfilterError):
    """The store cannot be reached, read or written. The text holds no password and no mail."""
