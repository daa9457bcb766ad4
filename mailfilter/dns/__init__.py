"""The resolver that checks share."""
