"""From a message and its envelope to an action, the same for every front end."""
