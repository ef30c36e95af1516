"""Records and tables, written for other programs."""
