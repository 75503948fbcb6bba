"""The gallery: immutable segments, named by one catalogue."""
