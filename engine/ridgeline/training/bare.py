"""Fitting the codes and scores of bare prints to a model's projection, which stays as it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ridgeline.errors import UnusableError
from ridgeline.extraction import bare, vectors, waves
from ridgeline.matching.minutiae import minutiae_template
from ridgeline.model.bare import PROJECTION, Kind
from ridgeline.prints.geometry import positions
from ridgeline.prints.template import Template
from ridgeline.runtime.networks import Network
from ridgeline.training import loop, projection, scorer
from ridgeline.training.corpus import CONTEXT_SCALE, View
from ridgeline.training.other_makers import as_another_maker

WIDTH, TEMPERATURE = 640, 0.07
MAKERS = 3  # that each view is read by
CHUNK = 500  # views


class BareView(NamedTuple):
    view: View  # with the other maker's minutiae, and their context and flow
    image: int  # the view of the corpus that it is of
    sources: np.ndarray  # for each minutia, which of that view's it is, or -1


class BareProjection(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = bare.CONTEXT_VALUES, WIDTH, WIDTH, WIDTH
        hidden = ((nn.Linear(*each), nn.BatchNorm1d(WIDTH), nn.ReLU()) for each in pairwise(sizes))
        last = nn.Linear(WIDTH, vectors.CODE_VALUES), nn.BatchNorm1d(vectors.CODE_VALUES, affine=False)
        self.layers = nn.Sequential(nn.Dropout(0.05), *chain(*hidden), *last)

    def forward(self, context: torch.Tensor) -> torch.Tensor:
        return self.layers(context).float()

    def loss(self, context: torch.Tensor, of_images: torch.Tensor, fingers: torch.Tensor) -> torch.Tensor:
        """Row i of the first half and row i of the second are one minutia. `of_images` are its images' codes."""
        first, second = functional.normalize(torch.tanh(1.3 * self(context * (1 / CONTEXT_SCALE)))).chunk(2)
        first_image, second_image = functional.normalize(of_images - 1.5).chunk(2)
        contrast = partial(projection.contrastive_loss, fingers=fingers, temperature=TEMPERATURE)
        return contrast(first, second) + (contrast(first, second_image) + contrast(first_image, second)) / 2


def image_templates(corpus: Sequence[View], project: Network) -> list[Template]:
    contexts = (each.context.astype(np.float32) / CONTEXT_SCALE for each in corpus)
    return [minutiae_template(e.minutiae, project(e.ranks, c), e.waves) for e, c in zip(corpus, contexts, strict=True)]


def bare_views(corpus: Sequence[View], seed: int) -> list[BareView]:
    return list(chain(*loop.collect(partial(_bare_chunk, corpus, seed), -(-len(corpus) // CHUNK))))


def fit_codes(views: Sequence[BareView], images: Sequence[Template], steps: int, seed: int, folder: Path) -> None:
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), BareProjection()
    context = torch.from_numpy(np.concatenate([each.view.context for each in views]))
    codes = torch.from_numpy(np.concatenate([images[each.image].codes[each.sources] for each in views]))
    pairs = islice(projection.minutia_pairs(rng, [each.view for each in views]), steps)
    batches = ((context[rows.cpu()], codes[rows.cpu()], fingers) for rows, fingers in pairs)
    loop.optimise(network, network.loss, batches, steps, 3e-3, decay=0.1)
    projection.fold_normalisation(network.layers)
    examples = [{"context": _context(views[i])[:4]} for i in rng.integers(len(views), size=200)]
    loop.export(network, examples[0], [0], folder / PROJECTION)
    loop.quantise(folder / PROJECTION, examples, ["Gemm"], [])


def bare_templates(views: Sequence[BareView], folder: Path) -> list[Template]:
    project = Network(folder / PROJECTION)
    return [
        Template.build(e.view.minutiae, vectors.levels(project(_context(e))), vectors.CODE_BITS, e.view.waves, True)
        for e in views
    ]


def fit_scores(
    views: Sequence[BareView], images: Sequence[Template], order: float, impostors: int, seed: int, folder: Path
) -> None:
    """Write the network of each kind of pair."""
    torch.manual_seed(seed)
    rng, own, image = np.random.default_rng(seed), [each.view for each in views], np.array([e.image for e in views])
    templates = [*bare_templates(views, folder), *images]
    mated, others = scorer.mated_pairs(rng, own, impostors // 4), scorer.unmated_pairs(rng, own, impostors)
    mated = mated[image[mated[:, 0]] != image[mated[:, 1]]]
    for kind in Kind:
        second = np.arange(len(views)) if kind is Kind.BOTH else len(views) + image
        measures = (scorer.measure(templates, np.c_[each[:, 0], second[each[:, 1]]], order) for each in (mated, others))
        loop.export(
            scorer.fit_score(rng, first := next(measures), next(measures)),
            {"measures": first[:1]},
            [0],
            folder / f"{kind}.onnx",
        )


def _bare_chunk(corpus: Sequence[View], seed: int, number: int) -> list[BareView]:
    rng, made = np.random.default_rng((seed, 3, number)), []
    for image in np.repeat(np.arange(len(corpus))[number * CHUNK : (number + 1) * CHUNK], MAKERS).tolist():
        view = corpus[image]
        found = as_another_maker(rng, view.minutiae, view.waves)
        with suppress(UnusableError):
            reading = bare.bare_reading(found.minutiae)
            places = positions(reading.field.minutiae) + complex(*reading.origin)
            sources = found.sources[np.abs(places[:, None] - positions(found.minutiae)).argmin(1)]
            context = np.clip(np.rint(bare.context_vectors(reading.field) * CONTEXT_SCALE), -127, 127).astype(np.int8)
            origins, flow = np.where(sources < 0, -1, view.origins[sources]), waves.flow_map(reading.field)
            parts = {
                "origins": origins,
                "ranks": view.ranks[:0],
                "context": context,
                "waves": flow,
                "flow": view.flow[:0],
            }
            made.append(BareView(replace(view, minutiae=reading.field.minutiae, **parts), image, sources))
    return made


def _context(each: BareView) -> np.ndarray:
    return each.view.context.astype(np.float32) / CONTEXT_SCALE
