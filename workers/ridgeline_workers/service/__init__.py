"""The HTTP service. One process speaks HTTP, and a child process for each core does the work."""
