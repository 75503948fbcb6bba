"""Segmentation: finding and naming the fingers in an image of several."""
