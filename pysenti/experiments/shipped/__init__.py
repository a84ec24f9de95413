"""Building the shipped bank from public data."""
