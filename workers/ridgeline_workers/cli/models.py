"""The command that fits a model."""

import atexit
import gc
import logging
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option

from ridgeline.errors import RidgelineError
from ridgeline.prints.values import printable
from ridgeline.runtime.files import make_new_folder
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish


def train(
    folder: options.NewFolder,
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE...]", help="Labelled prints, to use beside generated ones.")
    ] = None,
    parts: Annotated[
        str | None, Option(help="What to fit, of ridges, classifier, codes, calibration. By default classifier,codes.")
    ] = None,
    classifier: Annotated[
        str | None,
        Option(
            help="Fit only this classifier: flow, spectra-network, spectra-neighbours, "
            "direction-network, direction-fuzzy or direction-neuro-fuzzy."
        ),
    ] = None,
    directions: Annotated[int, Option(help="For spectra: bands, 4 or 8.")] = 4,
    values: Annotated[int, Option(help="For spectra: values a band, 256, 64 or 32.")] = 256,
    neighbours: Annotated[int, Option(help="For spectra-neighbours: 1, 3 or 5.")] = 1,
    base: Annotated[str, Option(help="The model that gives the other parts.")] = "default",
    effort: Annotated[
        float, Option(min=0.001, help="The amount of data and training; the shipped model had 1.")
    ] = 0.05,
    order: Annotated[float | None, Option(min=1, max=16, help="The order p of the Minkowski distance.")] = None,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Fit a model into FOLDER, which `--model` then selects."""
    from ridgeline.papers.centred import Settings
    from ridgeline.training import custom
    from ridgeline.training.labelled import load_labelled

    chosen = options.model(base)
    parts = parts or ("classifier,codes" if not classifier and chosen.spec.matcher == "minutiae" else "classifier")
    settings = Settings(directions, values, neighbours, seed)
    plan = custom.Plan(
        chosen,
        frozenset(map(str.strip, parts.split(","))),
        classifier or chosen.spec.classifier,
        settings,
        order or chosen.spec.order,
    )
    if plan.needs_torch:
        prepare_training()
    real, rejections = load_labelled(
        options.open_sources(sources or [], options.labeller(dpi, name_pattern, column)), "own"
    )
    output.note_rejections(rejections)
    if sources and not real:
        raise RidgelineError("none of the labelled prints could be read")
    make_new_folder(folder)
    with redirect_stdout(sys.stderr):
        model = custom.train(plan, folder.absolute(), real, effort)
    output.record(
        {"model": printable(folder), "digest": model.digest, "labelled": len(real), "rejected": len(rejections)},
        as_json,
    )
    finish(rejections)


def prepare_training() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise RidgelineError("training needs torch and onnx: in Ridgeline's folder, run pip install '.[train]'")
    atexit.unregister(gc.freeze)  # If torch's objects outlive it, its compiler prints pages of warnings.
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    logging.getLogger("ridgeline").setLevel(logging.INFO)
