"""Physical models of test rigs, for use without hardware."""
