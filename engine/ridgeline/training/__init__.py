"""Fitting a model. All but a calibration needs the `train` extra; nothing else in Ridgeline imports torch."""
