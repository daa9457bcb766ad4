"""Examples, their labels, corrections and model versions, in SQLite or PostgreSQL."""
