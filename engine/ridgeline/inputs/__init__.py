"""What users give: images, folders, manifests and Parquet shards."""
