"""What a print is, for every layer above: its geometry, position, template and features."""
