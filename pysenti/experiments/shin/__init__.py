"""The experiments and human studies of Shin et al."""
