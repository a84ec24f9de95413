"""Networks that turn a photo into a row of features, and the cache of those rows."""
