"""SpamAssassin's spamd protocol, as spamc, Exim and Haraka speak it."""
