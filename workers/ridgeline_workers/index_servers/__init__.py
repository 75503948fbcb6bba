"""A gallery's indexes, spread over a Ray cluster. A server holds only what it has read of the shared files."""
