"""From any file's traces to records: axes, channels, units and segments."""
