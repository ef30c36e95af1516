"""A rig's health, ready to send. A process can hold one without loading the service."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Reading:
    document: str
    """The health as REST gives it."""
    state: str
    is_judged: bool
    """Whether its latest result speaks of the joint as it is now."""
