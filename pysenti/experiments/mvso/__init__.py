"""The detector banks of the MVSO report (Jou and Chang)."""
