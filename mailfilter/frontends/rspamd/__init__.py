"""Rspamd's HTTP protocol and Exim's variant of it, as maddy, OpenSMTPD, Haraka and rspamc speak them."""
