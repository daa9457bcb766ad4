"""The daemon: a supervisor, the workers that serve mail, and the learner."""
