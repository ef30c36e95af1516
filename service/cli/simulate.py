"""`boltwatch simulate`: write a labelled data set from the simulated rig."""

from pathlib import Path
from typing import Any

import click

_TIGHT_RECORDS = 20
_TIGHT_RECORDS_IN_ALL = 60


@click.command("simulate", context_settings={"show_default": True})
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--assemblies", default=4, help="How often the joint is put together.")
@click.option(
    "--tight-records",
    type=int,
    help=f"Records at 0.8 N m, for each assembly and level.  [default: {_TIGHT_RECORDS}, or "
    f"enough for {_TIGHT_RECORDS_IN_ALL} in all]",
)
@click.option("--loose-records", default=2, help="Records at each lower torque, likewise.")
@click.option(
    "--torque-nm",
    multiple=True,
    default=(0.6, 0.5, 0.4, 0.3, 0.2, 0.1),
    help="A lower torque of the two outer bolts. Repeat for more.",
)
@click.option("--healthy-from-nm", default=0.8, help="The lowest torque labelled healthy.")
@click.option(
    "--level-rms", multiple=True, default=(4.0,), help="Base acceleration in m/s2. Repeat for more."
)
@click.option("--temperature-swing-k", default=2.0, help="How far the room swings about 20 degC.")
@click.option("--patterns", is_flag=True, help="Also loosen each bolt alone, and label which.")
@click.option("--response-channels", default=1, help="Vibrometers along the beam.")
@click.option("--duration-s", default=2.5, help="The length of a record.")
@click.option("--sample-rate-hz", default=25600.0, help="Samples per second.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["tdms", "wav", "npz", "csv", "uff"], case_sensitive=False),
    default="tdms",
    help="The records' file format.",
)
@click.option("--seed", default=0, help="Another seed gives other noise on the same assemblies.")
@click.pass_context
def command(
    context: click.Context, /, folder: Path, seed: int, response_channels: int, **options: Any
) -> None:
    """Write simulated records of a loosening joint, with their manifest, to a new FOLDER."""
    from pydantic import ValidationError

    from boltwatch.acquisition.backends.simulator.data_set import DataSetPlan, write_data_set
    from boltwatch.acquisition.backends.simulator.state import RigDesign
    from boltwatch.service.cli.terminal import progress_bar, say

    if options["tight_records"] is None:
        share = -(-_TIGHT_RECORDS_IN_ALL // max(options["assemblies"], 1))
        options["tight_records"] = max(_TIGHT_RECORDS, share)
    try:
        plan = DataSetPlan(**options)
        design = RigDesign(seed=seed, response_channels=response_channels)
    except ValidationError as error:
        problem = error.errors()[0]
        option = next(each for each in context.command.params if each.name == problem["loc"][0])
        raise click.BadParameter(
            f"{problem['msg']}, not {problem['input']}", param=option
        ) from None

    with progress_bar("Simulating") as progress:
        manifest = write_data_set(plan, design, folder, progress)
    say(f"Wrote {plan.record_count} simulated records, listed in {manifest}")
