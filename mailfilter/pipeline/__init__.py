"""The stages that every message goes through, whichever way it came."""
