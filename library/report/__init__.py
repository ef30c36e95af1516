"""An evaluation as tables, as JSON and as one HTML page."""
