"""Searching a gallery: route, shortlist, re-rank, decide."""
