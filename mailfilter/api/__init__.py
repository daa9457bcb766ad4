"""The contracts that plugins and every other layer share: envelope, facts, features, roles and hooks."""
