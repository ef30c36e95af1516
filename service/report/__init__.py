"""A period's report on all rigs."""
