"""One reader for each instrument's or program's format. Each returns traces."""
