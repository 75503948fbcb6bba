"""The `ridgeline-bench` command."""

from ridgeline_bench.cli import quality, speed
from ridgeline_workers.cli.application import application, run

app = application(
    "Measure Ridgeline, and rebuild its model.",
    speed.size,
    speed.scale,
    speed.ingest,
    speed.search,
    speed.service,
    speed.fill,
    speed.report,
    quality.accuracy,
    quality.mates,
    quality.decisions,
    quality.strangers,
    quality.new_people,
    quality.resolution,
    quality.guards,
    quality.slaps,
    quality.extraction,
    quality.arithmetic,
    quality.generator,
    quality.ablation,
    quality.papers,
    quality.templates,
    quality.fit,
)


def main() -> None:
    run(app)
