"""The `ridgeline` command. Commands import the engine when they run, so that help comes at once."""

from ridgeline_workers.cli import datasets, demo, enrolment, evaluation, models, searching, serving, upkeep
from ridgeline_workers.cli.application import application, run

app = application(
    "Fingerprint identification: whose finger is this?",
    demo.demo,
    enrolment.ingest,
    searching.identify,
    searching.verify,
    searching.classify,
    searching.inspect,
    serving.serve,
    serving.node,
    enrolment.info,
    enrolment.rejections,
    upkeep.dedup,
    upkeep.delete,
    upkeep.compact,
    upkeep.divide,
    upkeep.check,
    upkeep.migrate,
    evaluation.evaluate,
    evaluation.logs,
    datasets.generate,
    datasets.pack,
    models.train,
)


def main() -> None:
    run(app)
