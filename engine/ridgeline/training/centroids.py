"""Fitting the index's centroids: two levels of spherical k-means, along the codes' principal axes."""

import numpy as np
import torch

from ridgeline.index.centroids import UNIT, Centroids
from ridgeline.index.quantiser import directions
from ridgeline.training.loop import DEVICE

AXES = 64  # More find no more mates: the rest of a code is mostly noise.
COARSE, FINE = 4096, 256
ROUNDS = 12
LEAST_EACH, MOST_EACH = 20, 400  # codes to fit one centroid on


def fit_centroids(codes: np.ndarray, levels: int, seed: int) -> Centroids:
    """Fit centroids to uint8 codes, (n, values)."""
    codes = np.random.default_rng(seed).permutation(codes)[: COARSE * MOST_EACH]
    centred = codes[: FINE * MOST_EACH] - (levels - 1) / 2
    basis = np.rint(UNIT * np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :AXES]).astype(np.int16, order="C")
    points, fitted = torch.from_numpy(directions(codes, levels, basis)).to(DEVICE).float(), []
    for count in (COARSE, FINE):
        fitted.append(_cluster(points[: count * MOST_EACH], min(count, len(points) // LEAST_EACH)))
        points = points - fitted[-1][_nearest(points, fitted[-1])]
    coarse, fine = (each.cpu().numpy().astype(np.int8) for each in fitted)
    return Centroids(coarse, fine, basis.T.astype(np.int8))


def _cluster(points: torch.Tensor, count: int) -> torch.Tensor:
    """Centroids of equal length: the mean of how far their points reach along them."""
    centroids = torch.nn.functional.normalize(points[:count])
    for _ in range(ROUNDS):
        centroids = torch.nn.functional.normalize(centroids.index_add(0, _nearest(points, centroids), points))
    return (centroids * (points * centroids[_nearest(points, centroids)]).sum(1).mean()).round()


def _nearest(points: torch.Tensor, centroids: torch.Tensor) -> torch.Tensor:
    return torch.cat([(part @ centroids.T).max(1).indices for part in points.split(512)])
