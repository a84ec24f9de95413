"""Answers for a set of photos, and the files and pages that hold them."""
