"""Lengths of time in words, for the terminal and the report."""


def describe_duration(duration_s: float) -> str:
    if duration_s < 120:
        return f"{duration_s:.0f} s"
    if duration_s < 2 * 3600:
        return f"{duration_s / 60:.0f} min"
    if duration_s < 2 * 86400:
        return f"{duration_s / 3600:.1f} h"
    return f"{duration_s / 86400:.1f} days"
