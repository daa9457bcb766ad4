"""The SMTP and LMTP proxy. It has no queue: every answer is the next hop's, given live."""
