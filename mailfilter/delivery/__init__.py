"""Where mail goes after us: next hops, Maildirs and the quarantine."""
