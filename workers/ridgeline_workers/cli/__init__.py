"""The `ridgeline` command. Commands import the engine when they run, so that help comes at once."""

from ridgeline_workers.cli import (
    custody,
    datasets,
    demo,
    enrolment,
    evaluation,
    models,
    registry,
    searching,
    serving,
    upkeep,
)
from ridgeline_workers.cli.application import application, run

app = application(
    "Fingerprint identification: whose finger is this?",
    demo.demo,
    enrolment.ingest,
    enrolment.enrol,
    searching.identify,
    searching.verify,
    searching.classify,
    searching.inspect,
    serving.serve,
    serving.node,
    enrolment.info,
    enrolment.rejections,
    registry.subjects,
    upkeep.dedup,
    registry.cases,
    registry.decide,
    registry.merge,
    registry.move,
    registry.position,
    registry.delete,
    custody.erase,
    custody.erasures,
    custody.export,
    custody.backup,
    custody.tokens,
    custody.audit,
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
