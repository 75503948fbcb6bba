"""Logs: runs append Parquet files, which DuckDB reads as tables. Its own files would let in one process at a time."""
