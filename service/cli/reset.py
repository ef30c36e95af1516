"""`boltwatch reset`."""

from boltwatch.service.cli.acquisition_action import action_command

command = action_command("reset", "Release a rig's abort, once its cause has been mended.")
