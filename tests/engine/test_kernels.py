"""The matcher's and the search's inner steps, each on made-up data whose right answer is known."""

from dataclasses import replace

import numpy as np
import pytest

from ridgeline.extraction import frequency, waves
from ridgeline.extraction.field import RidgeField
from ridgeline.matching import overlap
from ridgeline.matching.pairing import CANDIDATES, likely_scale, pair_up
from ridgeline.matching.registration import grow, move, register
from ridgeline.prints.geometry import cell_centres, positions
from ridgeline.search.voting import FOR_AGREEING, vote

TURN, SHIFT = np.exp(0.7j), 140 - 60j


def minutiae(at, directions):
    return np.c_[at.real, at.imag, directions % (2 * np.pi), np.ones(len(at))].astype(np.float32)


def two_prints(scale=1.0, bend=0.0):
    """Forty minutiae each. The first 25 are the same ones, moved; each of the others looks as like a wrong one."""
    rng = np.random.default_rng(0)
    at, directions = rng.uniform(0, 400, (2, 40, 2)) @ (1, 1j), rng.uniform(0, 7, (2, 40))
    at[1, :25] = scale * TURN * at[0, :25] + SHIFT + bend * np.sin(at[0, :25].real / 150)
    directions[1, :25] = directions[0, :25] + np.angle(TURN)
    similarity = (rng.uniform(0, 0.3, (40, 40)) + 0.4 * np.eye(40)).astype(np.float32)
    return similarity, *map(minutiae, at, directions, strict=True)


def test_pairing_keeps_the_look_alikes_that_agree_on_one_motion():
    pairs, agreement = pair_up(*two_prints(), CANDIDATES)
    assert sorted(pairs.tolist()) == [[n, n] for n in range(25)] and agreement.min() > 0.9


@pytest.mark.parametrize("candidates", [2, 10, 25, 2000])
@pytest.mark.parametrize("step", [0, 0.01])
def test_pairing_chooses_among_so_many_of_the_most_alike(candidates, step):
    """Of equally alike pairs, the first count."""
    _, first, second = two_prints()
    similarity = np.diag(np.r_[1 - step * np.arange(25)[::-1], np.full(15, -0.2)]).astype(np.float32)
    expected = range(25)[-candidates:] if step else range(25)[:candidates]
    pairs, _ = pair_up(similarity, first, second, candidates)
    assert sorted(each for each in pairs.tolist() if max(each) < 25) == [[n, n] for n in expected]


@pytest.mark.parametrize("scale", [0.72, 1, 1.3])
def test_the_scale_between_two_prints_is_found(scale):
    assert likely_scale(*two_prints(scale))[0] == pytest.approx(scale, rel=0.005)


def test_a_first_look_tells_a_mate_from_strangers(loaded, fingers):
    first, second = ([loaded.extractor.template(loaded.extractor.reader(e[i])) for e in fingers[:12]] for i in (0, 1))
    looks = np.array([[loaded.scorer.look(a, b) for b in first] for a in second])
    assert looks.diagonal().min() > 2 * looks[~np.eye(12, dtype=bool)].max()


def test_a_first_look_allows_for_a_wrong_scale(loaded, fingers):
    first, second = (loaded.extractor.template(loaded.extractor.reader(each)) for each in fingers[0])
    larger, look = replace(second, anchors=second.anchors * np.float32((1.4, 1.4, 1, 1))), loaded.scorer.look
    assert look(first, larger) > 0.9 * look(first, second) > 2 * look(first, larger, any_scale=False)


def test_registration_follows_bent_skin_and_gathers_the_other_pairs():
    similarity, first, second = two_prints(bend=14)
    seeds = np.c_[np.arange(15), np.arange(15)]
    registration = register(first, second, seeds, np.ones(15, np.float32))
    x, y, _ = move(registration, first[:25, 0].copy(), first[:25, 1].copy())
    rigid = registration.turn * positions(first[:25]) + registration.shift
    assert np.abs(x + 1j * y - positions(second[:25])).mean() < 0.4 * np.abs(rigid - positions(second[:25])).mean()
    assert {(n, n) for n in range(25)} <= set(map(tuple, grow(registration, similarity, first, second)[0].tolist()))


def rings(centre, period=9.0, forks=()):
    """The wave map of concentric ridges, with a minutia at each of `forks`."""
    fine, coarse = cell_centres((160, 160), 2), cell_centres((80, 80), 4) - centre
    ridges = np.cos(2 * np.pi * np.abs(fine - centre) / period + sum(np.angle(fine - at) for at in forks)).astype("f4")
    flow = (-((coarse / np.abs(coarse)) ** 2)).astype(np.complex64)
    return waves.wave_map(
        RidgeField(ridges, flow, np.ones((80, 80)), np.empty((0, 4))), frequency.ridge_frequency(ridges)
    )


def in_step(first, second, shift=0j):
    """The share of the overlap in which the ridges run together."""
    x, y = overlap.ridge_cells(first)
    moved = x + np.float32(shift.real), y + np.float32(shift.imag), 0 * x
    sums = overlap.compare_waves(first, second, moved, 1 + 0j, waves.decoded()).sums
    return sums[overlap.IN_PHASE] / sums[overlap.WEIGHT]


def test_waves_are_in_step_only_where_the_ridges_are_the_same():
    one, shift = rings(-99 + 60j), 21 + 13j
    assert in_step(one, rings(-99 + 60j + shift), shift) > 0.9
    assert in_step(one, rings(-99 + 60j, forks=(90 + 100j, 200 + 210j, 220 + 80j))) < 0.3
    assert in_step(waves.rescaled(one, 1.25), rings(1.25 * (-98.5 + 60.5j) - 0.5 - 0.5j, 1.25 * 9)) > 0.85


def test_only_hits_that_agree_on_one_motion_vote_together():
    _, first, second = two_prints()
    codes = np.r_[np.arange(10), np.arange(25, 35)]
    owners, votes = vote(np.repeat([3, 8], 10), codes, np.full(20, 5), second[codes, :3].copy(), first)
    assert owners.tolist() == [3, 8] and votes.tolist() == [pytest.approx(50 + 9 * FOR_AGREEING, abs=9), 5]
