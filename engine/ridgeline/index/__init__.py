"""The inverted index: which cell a code is filed in, one class's FAISS file, and scanning it."""
