"""The features that need no service, from Python and from the command line."""

import warnings

import boltwatch as bw
from benchmarks.speed.features.specimen import MODES_HZ

for _name in bw.__all__:  # A notebook pays for its imports only once.
    getattr(bw, _name)
warnings.simplefilter("ignore", bw.ShortSignalWarning)


def time_all(specimen, watch):
    for part in (_analyses, _baselines, _other_tests):
        part(specimen, watch)


def _analyses(specimen, watch):
    folder, tight = specimen.manifest.parent, specimen.records[: specimen.tight_count]
    watch.repeated("identify, the tight records", "Python", lambda: bw.identify(tight))
    feature = "frf of them"
    watch.repeated(feature, "Python", lambda: bw.frequency_response(tight))
    exports = [f"--out={folder}/frf.{kind}" for kind in ("csv", "uff", "mat", "npz")]
    watch.command(f"{feature}, in four formats", "frf", folder / "healthy", *exports)
    feature, hit = "backbone of a ring-down", specimen.hit()
    watch.repeated(feature, "Python", lambda: bw.backbone(hit, MODES_HZ[0]))
    path = specimen.save(hit, "hit.tdms")
    watch.command(feature, "backbone", path, "--frequency-hz", MODES_HZ[0])


def _baselines(specimen, watch):
    records, labels, manifest = specimen.records, specimen.labels, specimen.manifest
    feature, model = "train, with torque and temperature", specimen.folder / "model"
    baseline = watch.once(feature, "Python", lambda: bw.train(records, labels))
    watch.command(
        feature, "train", manifest, "--out", model, "--segment-s", specimen.size.duration_s
    )
    feature = "score every record"
    watch.repeated(feature, "Python", lambda: [baseline.score(each) for each in records])
    watch.command(feature, "score", model, manifest)
    hit = specimen.hit()
    result = watch.repeated(
        "score a hit by a shaker's baseline", "Python", lambda: baseline.score(hit)
    )
    assert result.verdict == "healthy", result.reason
    watch.once("evaluate", "Python", lambda: bw.evaluate(records, labels))
    report = specimen.folder / "report.html"
    watch.command("evaluate, with its report", "evaluate", manifest, "--out", report)


def _other_tests(specimen, watch):
    for kind, measure in (("hits", specimen.hit), ("stepped sines", specimen.stepped_sine)):
        records = [measure() for _ in range(specimen.tight_count)]
        baseline = watch.once(f"train on {kind}", "Python", lambda: bw.train(records))  # noqa: B023
        watch.repeated(f"score one of the {kind}", "Python", lambda: baseline.score(records[0]))  # noqa: B023
