"""`boltwatch campaign`: begins or resumes a plan, and ends in a folder with its report."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.calling import RIG_AND_TOKEN, rig_options
from boltwatch.service.cli.leading import lead
from boltwatch.service.cli.terminal import say
from boltwatch.service.durations import describe_duration
from boltwatch.service.errors import USER_ERRORS, RefusalError

if TYPE_CHECKING:
    from boltwatch.rest.client import Client
    from boltwatch.rest.shared_replies import Campaign, Outline

_MAX_PLAN_BYTES = 50_000


@click.command(epilog=RIG_AND_TOKEN)
@click.argument("plan", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Only check the plan, and say what it comes to.")
@click.option("--unattended", is_flag=True, help="Ask nothing. Only for a simulated rig.")
@click.option("--again", is_flag=True, help="Begin anew, although this plan has been run.")
@click.option("--abandon", is_flag=True, help="End the rig's open campaign, and fetch what it has.")
@click.option("--fetch", is_flag=True, help="Only fetch what the rig's newest campaign has so far.")
@click.option("--delete", is_flag=True, help="Once they are fetched, delete the service's records.")
@click.option("--report/--no-report", default=True, help="Run `evaluate`, which is the default.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Where to put the campaign's folder. Default: here.",
)
@rig_options
def command(
    client: "Client",
    rig: str,
    plan: Path,
    check: bool,
    unattended: bool,
    again: bool,
    abandon: bool,
    fetch: bool,
    delete: bool,
    report: bool,
    out: Path,
) -> None:
    """Lead through the tests of PLAN, a TOML file, on a running rig.

    Run it again to resume. Ctrl-C stops the shaker, and pauses the campaign.
    """
    if check + again + abandon + fetch > 1:
        raise click.UsageError("give only one of --check, --again, --abandon and --fetch")
    if abandon or fetch:
        _fetch(client, rig, _newest(client, rig, abandon=abandon), out, delete=delete)
        return
    text, outline = _read(client, rig, plan)
    _describe(outline)
    if check:
        return
    out.mkdir(parents=True, exist_ok=True)
    campaign = _chosen(client, rig, plan, text, outline, unattended=unattended, again=again)
    campaign = lead(client, rig, campaign, unattended=unattended)
    folder = _fetch(client, rig, campaign, out, delete=delete)
    if campaign.status == "abandoned":
        raise click.ClickException("it ended early: --again begins it anew")
    if folder and report:
        _report(folder)


def _newest(client: "Client", rig: str, *, abandon: bool) -> "Campaign":
    if (campaign := next(iter(client.campaigns(rig)), None)) is None:
        raise RefusalError(f"{rig} has no campaign")
    if abandon:
        campaign = client.abandon_campaign(rig, campaign)
        client.stop(rig)
    return campaign


def _fetch(
    client: "Client", rig: str, campaign: "Campaign", out: Path, *, delete: bool
) -> Path | None:
    counted = f"{campaign.records} of {campaign.outline.records} records"
    say(f"The campaign {campaign.name} is {campaign.status}, with {counted}.")
    folder = client.fetch_campaign(rig, campaign, out) if campaign.records else None
    if folder:
        say(f"They are in {folder}")
    if delete:
        client.delete_campaign(rig, campaign)
    return folder


def _read(client: "Client", rig: str, plan: Path) -> tuple[str, "Outline"]:
    from boltwatch.acquisition.files.text import read_unicode
    from boltwatch.records.errors import BadInputError, naming

    with naming(plan):
        if plan.stat().st_size > _MAX_PLAN_BYTES:
            raise BadInputError("it is too large to be a plan")
        text = read_unicode(plan)
        return text, client.outline_campaign(rig, text)


def _describe(outline: "Outline") -> None:
    for line in outline.description:
        say(line)
    say(
        f"That is {outline.steps} steps and {outline.records} records, in about "
        f"{describe_duration(outline.duration_s)} of measuring."
    )


def _chosen(
    client: "Client",
    rig: str,
    plan: Path,
    text: str,
    outline: "Outline",
    *,
    unattended: bool,
    again: bool,
) -> "Campaign":
    """The campaign that this plan began, unless there is none or a new one is wanted."""
    name = re.sub(r"[^\w.-]+", "-", plan.stem).lstrip(".-")[:64] or "campaign"
    campaigns = client.campaigns(rig)
    known = next((each for each in campaigns if each.outline.digest == outline.digest), None)
    if known and known.status != "open" and not again:
        say(f"This plan has been run, as campaign {known.id}. --again would begin it anew.")
        return known
    if not outline.is_simulated and unattended:
        raise RefusalError(f"{rig} is not simulated, so a person must set its bolts")
    if not (outline.is_simulated or sys.stdin.isatty()):
        raise RefusalError("a real rig starts only on a word typed at a terminal, not from a pipe")
    if campaigns and campaigns[0].status == "open":
        if campaigns[0] is not known:
            raise RefusalError(
                f"the campaign {campaigns[0].name} is open on {rig}: resume it with its plan as it "
                "was, or end it with --abandon"
            )
        say(f"Resuming, with {campaigns[0].records} of the records taken.")
        return campaigns[0]
    return client.begin_campaign(rig, text, name)


def _report(folder: Path) -> None:
    from boltwatch.service.cli.main import main

    failures = []
    for manifest in sorted(folder.glob("manifest*.csv"), key=lambda path: path.stem):
        report = folder / f"{manifest.stem.replace('manifest', 'report', 1)}.html"
        evaluate = main.get_command(click.get_current_context(), "evaluate")
        assert evaluate is not None
        say(f"Evaluating {manifest}")
        try:
            evaluate.main(["--out", str(report), "--", str(manifest)], standalone_mode=False)
        except USER_ERRORS as error:
            failures.append(f"{manifest.name} gives no report: {error}")
    if failures:
        raise click.ClickException("the records are whole, but " + "; ".join(failures))
