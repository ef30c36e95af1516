"""The kinds of test: what the shaker plays, if anything, and when a record is taken."""
