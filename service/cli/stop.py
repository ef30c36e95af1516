"""`boltwatch stop`."""

from boltwatch.service.cli.acquisition_action import action_command

command = action_command("stop", "Ramp a rig's shaker down, and stop acquiring.")
