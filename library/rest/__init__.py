"""The client of a running service, for Python programs, the commands and remote workers."""
