"""The four human studies of Shin et al.: asking people, and computing tables from their answers."""
