"""Seeded, made-up fingerprints: flow, ridges, impressions, and the damage that real captures suffer."""
