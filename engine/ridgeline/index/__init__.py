"""The inverted index: how a print is filed in it, and one class's FAISS file."""
