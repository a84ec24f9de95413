"""Fluent insertion: a term for the feeling of the photo, where English would put it."""
