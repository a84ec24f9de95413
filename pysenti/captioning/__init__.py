"""Captions with a sentiment term (section 3.2 of Shin et al.)."""
