"""A rig that takes uploads: its takes, trainings, history and reports.

Python's client adds nothing to a request but the parsing of the reply, so it stands for REST.
"""

import time
from datetime import UTC, datetime
from itertools import groupby

import boltwatch as bw
from benchmarks.speed.rig import serve
from tests.service.bench import TOKEN

NAME, RIG = "bench", "/rigs/bench"
POLL_S = 0.5
"""Asking how a job stands costs CPU too."""
PAGES = {
    "the rig's page": (
        "health",
        "setup",
        "baselines",
        "baselines/2",
        "spectrum",
        "trend",
        "forecast",
        "events",
    ),
    "the baselines' page": ("baselines", "takes", "jobs?limit=20", "coverage", "inspections"),
}


def time_all(specimen, watch):
    folder = specimen.folder / "uploaded"
    with (
        serve(folder, f'[[rigs]]\nname = "{NAME}"') as watch.service,
        bw.Client(watch.service.url, TOKEN) as client,
    ):
        config = f"--config={folder / 'boltwatch.toml'}"
        _commission(specimen, watch, client, config)
        _look_back(specimen, watch, client, config)


def _commission(specimen, watch, client, config):
    def record_takes():
        measured = zip(specimen.labels, specimen.records, strict=True)
        for label, pairs in groupby(measured, lambda pair: pair[0]):
            records = [record for _, record in pairs]
            begin = client.commission if label.healthy else client.record_take
            begin(NAME, segments=len(records), torque_nm=label.torque_nm)
            for record in records:
                client.upload(NAME, record)
            _finish_job(client)

    watch.once("commission, and record the takes", "REST", record_takes)
    feature = "retrain on them, and examine it"
    watch.once(feature, "REST", lambda: (client.retrain(NAME), _finish_job(client)))
    watch.command(feature, "retrain", config)
    assert client.baselines(NAME)[0].summary.diagnoses


def _look_back(specimen, watch, client, config):
    watch.command("upload the tight files", "upload", NAME, specimen.folder / "healthy", config)
    hit = specimen.hit()
    watch.repeated(
        "score a hit by a shaker's baseline",
        "REST",
        lambda: client.upload(NAME, hit, time=datetime.now(UTC)),
    )
    rescoring = ("POST", "rigs", NAME, "baselines", 2, "rescore")
    watch.once("rescore", "REST", lambda: (client.call(*rescoring), _finish_job(client)))
    watch.repeated("list the takes", "REST", lambda: client.takes(NAME))
    watch.repeated("read the results", "REST", lambda: client.results(NAME))
    watch.requests("export them", "REST", f"{RIG}/results/export")
    watch.command("export them", "export", "results", specimen.folder / "results.csv", config)
    feature = "frf of the tight take"
    watch.requests(feature, "REST", f"{RIG}/frequency-response?take=1")
    watch.command(feature, "export", "frf", specimen.folder / "take.csv", "--take=1", config)
    watch.command("export the takes", "export", "takes", specimen.folder / "takes", config)
    watch.repeated("a period's report", "REST", client.report)
    watch.command("a period's report", "report", "--out", specimen.folder / "period.html", config)
    watch.command("status", "status", config)
    for page, paths in PAGES.items():
        watch.requests(page, "dashboard", *(f"{RIG}/{path}" for path in paths))


def _finish_job(client):
    while (job := client.jobs(NAME)[0]).status not in ("done", "failed"):
        time.sleep(POLL_S)
    assert job.status == "done", job.error
