"""The papers' experiments: preparing a run folder, packaging its model, scoring it, and the tables."""
