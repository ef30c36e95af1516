"""Campaigns on a simulated rig. The times include the simulator's, which runs in the worker."""

import boltwatch as bw
from benchmarks.speed.features.specimen import RATE_HZ
from benchmarks.speed.rig import serve
from tests.service.bench import TOKEN

RIG = """
[[rigs]]
name = "beam"
[rigs.acquisition]
sample_rate_hz = {rate_hz}
segment_s = {size.duration_s}
device.speed = 10_000
device.design = {{ response_channels = {responses}, damping_ratio = 0.01 }}
"""
PLAN = "torques_nm = [0.8, 0.4]\nrepeats = {repeats}"


def time_all(specimen, watch):
    size, folder = specimen.size, specimen.folder / "live"
    tables = RIG.format(rate_hz=RATE_HZ, size=size, responses=size.channels - 1)
    with serve(folder, tables) as watch.service, bw.Client(watch.service.url, TOKEN) as client:
        (plan := folder / "plan.toml").write_text(PLAN.format(repeats=size.records // 10))
        options = (
            "--unattended",
            "--no-report",
            "--out",
            folder,
            "--config",
            folder / "boltwatch.toml",
        )
        watch.command("a campaign of a fifth as many", "campaign", plan, *options)
        (campaign,) = client.campaigns("beam")
        watch.repeated(
            "fetch its folder", "REST", lambda: client.fetch_campaign("beam", campaign, folder)
        )
        watch.requests("the campaign's page", "dashboard", "/rigs/beam/campaigns")
