"""Errors whose text is meant for the postmaster: one line that names the cause."""


class MailfilterError(Exception):
    exit_code = 1


class ConfigError(MailfilterError):
    exit_code = 78  # EX_CONFIG: systemd does not restart on it


class ModelError(MailfilterError):
    """A model file is corrupt, or needs parts that are not installed."""


class TooFewExamplesError(MailfilterError):
    """There is not enough ham or spam to train on."""


def cause(error: BaseException) -> str:
    """Describe any exception in one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, MailfilterError) else f"{type(error).__name__}: {text}"
