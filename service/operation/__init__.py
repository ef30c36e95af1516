"""What those who run the service see of it: logs, signals and systemd's watchdog."""
