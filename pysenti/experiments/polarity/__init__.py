"""Fitting the feelings of photos to people's ratings."""
