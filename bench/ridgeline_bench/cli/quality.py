"""Commands that measure accuracy, and the one that rebuilds the model."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ridgeline.model.files import Model
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.models import prepare_training
from ridgeline_workers.cli.runner import CommandRunner

Data = Annotated[
    Path, Argument(metavar="DATA", exists=True, file_okay=False, help="The folder that holds the public sets.")
]


def accuracy(
    data: Data,
    model: options.ModelName = "default",
    logs: options.LogsPath = options.DEFAULT_LOGS,
    as_json: options.Json = False,
) -> None:
    """FNMR at FMR 0.1% on each measure set, beside the peers'."""
    from ridgeline_bench import accuracy

    _show(accuracy.accuracy(data, Model.find(model), logs), as_json)


def mates(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """How many mated pairs score under 110, the threshold for a hundred million fingers."""
    from ridgeline_bench import mates

    _show(mates.misses(data, Model.find(model)), as_json)


def decisions(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """Searches of minex with one finger and with several, at the default FPIR."""
    from ridgeline_bench import decisions

    _show(decisions.decisions(data, Model.find(model)), as_json)


def strangers(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """The FPIR observed on real people who are left out of the calibration."""
    prepare_training()
    from ridgeline_bench import calibration

    _show(calibration.left_out_fpirs(calibration.strangers_of(Model.find(model), data)), as_json)


def new_people(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """The FPIR observed when half of socofing searches the other half, by finger and by person."""
    from ridgeline_bench import strangers

    _show(strangers.new_people(data, Model.find(model)), as_json)


def resolution(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """Searches of minex at other resolutions, with nothing to say which."""
    from ridgeline_bench import resolution

    _show(resolution.resolutions(data, Model.find(model)), as_json)


def guards(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """How many real prints are refused, and what becomes of residues and of prints on patterned paper."""
    from ridgeline_bench import guards

    _show(guards.guards(data, Model.find(model)), as_json)


def slaps(
    data: Data,
    hands: Annotated[int, Option(min=1, help="How many generated slaps to try.")] = 1000,
    model: options.ModelName = "default",
    as_json: options.Json = False,
) -> None:
    """How many fingertips of real and generated slaps are found and rightly named, and what that costs."""
    from ridgeline_bench import slaps

    _show(slaps.slaps(data, Model.find(model), hands), as_json)
    _show(slaps.costs(data, Model.find(model)), as_json)


def extraction(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """Time from image to template on one core, beside nbis-py's."""
    from ridgeline_bench import peer

    _show(peer.extraction_speed(data, Model.find(model)), as_json)


def arithmetic(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """The multiply-adds that each network spends on a minex print."""
    prepare_training()
    from ridgeline_bench import arithmetic

    _show(arithmetic.arithmetic(data, Model.find(model)), as_json)


def generator(data: Data, model: options.ModelName = "default", as_json: options.Json = False) -> None:
    """How hard generated prints are, and how high they score against real ones."""
    from ridgeline_bench import peer

    _show(peer.generator_realism(data, Model.find(model)), as_json)


def ablation(
    data: Data,
    steps: Annotated[int, Option(min=2, help="How long to fit each projection.")] = 120,
    fitted: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Measure those that `fit --ablation` left here instead.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """What each input to the codes contributes."""
    prepare_training()
    from ridgeline_bench import ablation

    _show(ablation.ablation(data, fitted) if fitted else ablation.short_ablation(data, steps), as_json)


def papers(data: Data, logs: options.LogsPath = options.DEFAULT_LOGS, as_json: options.Json = False) -> None:
    """Repeat the three papers' experiments: the paper's figure, ours for its method, and our default's."""
    from ridgeline_bench import papers

    for title, rows in papers.tables(data, logs):
        output.records([{"table": title} | row for row in rows] if as_json else rows, as_json, title)


def templates(
    data: Data,
    among: Annotated[Path | None, Option(help="Search this gallery with them instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure minutiae templates: misses, strangers' rates, and how exported minutiae agree with another maker's."""
    from ridgeline.model.loaded import load_model
    from ridgeline_bench import templates

    measures = templates.accuracy, templates.agreement, templates.strangers
    for measure in [partial(templates.searches, among=among)] if among else measures:
        _show(measure(load_model(options.model("default")), data), as_json)


def fit(
    data: Data,
    folder: Annotated[Path, Argument(help="Where the model goes. A stopped run goes on from what is there.")],
    effort: Annotated[float, Option(min=0.001, help="The amount of data and training; see docs/model-card.md.")] = 1,
    seed: options.Seed = 0,
    papers: Annotated[bool, Option("--papers", help="Rebuild the papers' model instead.")] = False,
    texture: Annotated[bool, Option("--texture", help="Rebuild the texture network instead.")] = False,
    fingertips: Annotated[bool, Option("--fingertips", help="Rebuild the fingertip network instead.")] = False,
    ablation: Annotated[bool, Option("--ablation", help="Also fit the projections that `ablation` measures.")] = False,
    as_json: options.Json = False,
) -> None:
    """Rebuild the default model from the fit sets and generated prints."""
    prepare_training()
    from ridgeline_bench import fitting

    if texture or fingertips:
        path = (
            fitting.fit_texture(folder, data, effort, seed) if texture else fitting.fit_fingertips(folder, effort, seed)
        )
        output.record({"network": str(path)}, as_json)
        return
    with redirect_stdout(sys.stderr):
        rebuild = fitting.fit_papers if papers else partial(fitting.fit_default, ablation=ablation)
        model = rebuild(folder.absolute(), data, effort, seed)
    output.record({"model": str(folder), "digest": model.digest}, as_json)


def _show(rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    with redirect_stdout(sys.stderr):  # Libraries print as they work.
        measured = list(CommandRunner().track(rows, None, "rows measured"))
    output.records(measured, as_json)
