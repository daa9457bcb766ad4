"""The guided tour: a private daemon, and model-written sample mail to send through it."""
