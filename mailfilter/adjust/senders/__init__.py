"""Judging a message by who sent it: forgery, impersonation, correspondents and reputation."""
