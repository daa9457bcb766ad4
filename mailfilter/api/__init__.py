"""What plugins and every other layer share: the message, features, verdicts and roles."""
