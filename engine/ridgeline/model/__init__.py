"""Models: their files, and the extractor and scorer that they give once loaded."""
