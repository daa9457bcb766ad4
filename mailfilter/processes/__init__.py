"""Forking, watching and replacing child processes, and the messages that killed one."""
