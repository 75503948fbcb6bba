"""What runs as a process: Ray ingestion and the `ridgeline` command."""
