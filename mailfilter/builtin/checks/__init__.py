"""Checks: SPF, DKIM and DMARC, DNS lists and ClamAV."""
