"""The contract of a fitted learner."""

from abc import ABC, abstractmethod

from boltwatch.models.arrays import Floats
from boltwatch.models.state import Stored


class Learner(Stored, ABC):
    """Fitted by a library, but needs only NumPy to predict."""

    @abstractmethod
    def predict(self, inputs: Floats) -> Floats:
        """From (samples, inputs) to (samples, outputs). A classifier's largest output wins."""
