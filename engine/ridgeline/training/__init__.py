"""Fitting a model. This package needs the `train` extra; nothing else in Ridgeline imports torch."""
