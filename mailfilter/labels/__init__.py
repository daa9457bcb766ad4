"""From folders, users' Maildirs and the socket into the store."""
