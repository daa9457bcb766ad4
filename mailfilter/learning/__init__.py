"""From people's labels to the live model: folders, submissions, guarded retraining and publishing."""
