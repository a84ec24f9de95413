"""Viewers' comments to sentiment labels (section 4.1 of Shin et al.)."""
