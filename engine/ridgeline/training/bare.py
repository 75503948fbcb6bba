"""Fitting the codes and scores of bare prints to a model's projection, which stays as it is."""

from collections.abc import Sequence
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
from ridgeline.model.bare import Kind
from ridgeline.prints.geometry import positions
from ridgeline.prints.template import Template
from ridgeline.runtime.networks import Network
from ridgeline.training import loop, projection, scorer
from ridgeline.training.corpus import CONTEXT_SCALE, View
from ridgeline.training.other_makers import as_another_maker

WIDTH, TEMPERATURE = 640, 0.07
PROJECTION, SCORERS = "bare-projection.onnx", {str(kind): f"bare-{kind}.onnx" for kind in Kind}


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


def bare_views(corpus: Sequence[View], seed: int) -> list[BareView]:
    return list(filter(None, loop.mapped(partial(_bare_view, corpus, seed), range(len(corpus)))))


def fit_codes(views: Sequence[BareView], images: Sequence[Template], steps: int, seed: int, folder: Path) -> None:
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), BareProjection()
    context = loop.stacked([each.view.context for each in views])
    codes = loop.stacked([images[each.image].codes[each.sources] for each in views])
    pairs = islice(projection.minutia_pairs(rng, [each.view for each in views]), steps)
    batches = ((context[rows], codes[rows], fingers) for rows, fingers in pairs)
    loop.optimise(network, network.loss, batches, steps, 3e-3, decay=0.1)
    projection.fold_normalisation(network.layers)
    examples = [{"context": views[i].view.inputs["context"][:4]} for i in rng.integers(len(views), size=200)]
    loop.export(network, examples[0], [0], folder / PROJECTION)
    loop.quantise(folder / PROJECTION, examples, ["Gemm"], [])


def bare_templates(views: Sequence[BareView], folder: Path) -> list[Template]:
    project = Network(folder / PROJECTION)

    def template(each: BareView) -> Template:
        codes = vectors.levels(project(each.view.inputs["context"]))
        return Template.build(each.view.minutiae, codes, vectors.CODE_BITS, each.view.waves, bare=True)

    return loop.mapped(template, views)


def fit_scores(
    views: Sequence[BareView], images: Sequence[Template], order: float, impostors: int, seed: int, folder: Path
) -> None:
    """Write the network of each kind of pair."""
    rng, own, image = np.random.default_rng(seed), [each.view for each in views], np.array([e.image for e in views])
    templates = [*bare_templates(views, folder), *images]
    mated = scorer.mated_pairs(rng, own, impostors // 4)
    mated, (others, weights) = (
        mated[image[mated[:, 0]] != image[mated[:, 1]]],
        scorer.impostor_pairs(rng, own, impostors),
    )
    for kind in Kind:
        second = np.arange(len(views)) if kind is Kind.BOTH else len(views) + image
        of_mates = scorer.measure(templates, np.c_[mated[:, 0], second[mated[:, 1]]], order)
        of_others = scorer.measure(templates, np.c_[others[:, 0], second[others[:, 1]]], order, weights)
        scorer.fit_score(of_mates, of_others, seed, folder / SCORERS[kind])


def _bare_view(corpus: Sequence[View], seed: int, image: int) -> BareView | None:
    view = corpus[image]
    found = as_another_maker(np.random.default_rng((seed, 3, image)), view.minutiae, view.waves)
    try:
        reading = bare.bare_reading(found.minutiae)
    except UnusableError:
        return None
    places = positions(reading.field.minutiae) + complex(*reading.origin)
    sources = found.sources[np.abs(places[:, None] - positions(found.minutiae)).argmin(1)]
    seen = replace(
        view,
        minutiae=reading.field.minutiae,
        origins=np.where(sources < 0, -1, view.origins[sources]),
        ranks=view.ranks[:0],
        context=np.clip(np.rint(bare.context_vectors(reading.field) * CONTEXT_SCALE), -127, 127).astype(np.int8),
        waves=waves.flow_map(reading.field),
        flow=view.flow[:0],
    )
    return BareView(seen, image, sources)
