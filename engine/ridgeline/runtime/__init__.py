"""Plumbing that knows nothing of fingerprints: processes, files, compiled kernels and networks."""
