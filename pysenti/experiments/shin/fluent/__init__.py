"""Teaching a captioner fluent insertion."""
