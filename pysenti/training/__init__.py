"""Training a solver on either engine: the checks before, and the log and signals during."""
