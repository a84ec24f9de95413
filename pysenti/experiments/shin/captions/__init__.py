"""The five captioning systems of section 5.1, and Table 3."""
