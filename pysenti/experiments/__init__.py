"""What follows training in a run folder: the model, its scores, and the papers' tables."""
