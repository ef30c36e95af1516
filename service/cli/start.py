"""`boltwatch start`."""

from boltwatch.service.cli.acquisition_action import action_command

command = action_command("start", "Start a rig. Make sure that nobody's hands are on it.")
