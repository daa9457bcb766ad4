"""The searches of `tune`. Each chooses by validation on the training mail, and then reports on test mail."""
