"""The `ridgeline-bench` command: measurements, and fitting the shipped model."""
