"""A gallery's partitions, spread over a Ray cluster. A server holds only mappings of the shared files."""
