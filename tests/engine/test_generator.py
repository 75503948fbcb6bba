from collections import Counter

import numpy as np
import pytest

from ridgeline.generator.flow import random_flow
from ridgeline.generator.population import generate
from ridgeline.generator.warp import random_warp
from ridgeline.prints.geometry import cell_centres
from ridgeline_schemas.patterns import Pattern


def test_a_print_depends_only_on_its_seed_and_numbers():
    alone = next(generate(3, [2], 1, [2]))
    among_others = [
        each
        for each in generate(3, range(3), 2, [1, 2])
        if (each.subject, each.finger, each.impression) == (alone.subject, alone.finger, 2)
    ]
    assert np.array_equal(alone.image, among_others[0].image)
    assert not np.array_equal(alone.image, next(generate(4, [2], 1, [2])).image)


@pytest.mark.parametrize(
    ("pattern", "cores"), [("arch", 0), ("left_loop", 1), ("right_loop", 1), ("whorl", 2), ("twin_loop", 2)]
)
def test_a_flow_has_the_cores_and_deltas_of_its_class(pattern, cores):
    grid = cell_centres((250, 300), 2) - (300 + 250j)
    angle = random_flow(np.random.default_rng(1), Pattern(pattern)).doubled_angle(grid)
    ring = [angle[:-1, :-1], angle[:-1, 1:], angle[1:, 1:], angle[1:, :-1]]
    winding = np.rint(sum(np.angle(np.exp(1j * (ring[(k + 1) % 4] - ring[k]))) for k in range(4)) / (2 * np.pi))
    assert (winding[winding > 0].sum(), -winding[winding < 0].sum()) == (cores, cores)
    if cores == 1:
        delta_lies_right = grid[:-1, :-1][winding < 0].real > grid[:-1, :-1][winding > 0].real
        assert delta_lies_right.item() == (pattern == "left_loop")


def test_right_hands_have_mostly_right_loops_then_whorls():
    counts = Counter(each.pattern for each in generate(0, range(80), 1, [1]))
    assert [pattern for pattern, _ in counts.most_common(2)] == ["right_loop", "whorl"]


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_warp_is_undone_by_its_inverse(mirrored):
    warp = random_warp(np.random.default_rng(0), (400, 400), 250 + 300j, 1.0, 3, mirrored)
    at = cell_centres((10, 10), 40)
    assert np.abs(warp.to_image(warp.to_skin(at)) - at).max() < 0.1
