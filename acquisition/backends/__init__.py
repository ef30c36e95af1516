"""The devices that a rig may have, and their settings."""
