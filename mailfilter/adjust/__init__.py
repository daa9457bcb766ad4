"""What changes a vote for one recipient: evidence, reputation and people's own labels."""
