"""A gallery's indexes, spread over a Ray cluster. Shards hold no state but what they have read of the shared files."""
