"""The sentiment and style networks, their SIFT baseline, and Table 1."""
