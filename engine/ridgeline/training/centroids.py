"""Fitting the inverted index's coarse centroids: k-means on codes' bits."""

import numpy as np
import torch

from ridgeline.training.loop import DEVICE

ROUNDS = 10
SAMPLES_EACH = 60


def fit_centroids(bits: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Cluster boolean (n, d) codes into `count` packed centroids."""
    rng = np.random.default_rng(seed)
    points = torch.from_numpy(bits[rng.permutation(len(bits))[: count * SAMPLES_EACH]]).to(DEVICE).float() * 2 - 1
    centroids = points[:count]
    for _ in range(ROUNDS):
        # Sums of up to 256 signs are exact in bfloat16.
        nearest = torch.cat([(part.bfloat16() @ centroids.bfloat16().T).argmax(1) for part in points.split(4096)])
        centroids = (0.5 * centroids).index_add(0, nearest, points).sign()
    return np.packbits((centroids > 0).cpu().numpy(), axis=1)
