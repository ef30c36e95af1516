"""`python -m boltwatch.service` is the `boltwatch` command."""

from boltwatch.service.cli.main import main

if __name__ == "__main__":
    main(prog_name="boltwatch")
