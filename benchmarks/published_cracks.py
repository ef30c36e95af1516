"""The twelve cases of "Beam Damage Assessment Using Natural Frequency Shift and Machine Learning".

A steel cantilever of 1000 x 50 x 5 mm. Frequencies are from its Tables 3 and 16, and its own
answers from Tables 6, 8, 18 and 19.
"""

from typing import NamedTuple

from boltwatch.models.cracks.shifts import Shifts
from boltwatch.models.settings import Cantilever

BEAM = Cantilever(length_mm=1000, thickness_mm=5)
SEVERITY_BY_DEPTH_MM = {0.6: 0.0011911, 1.0: 0.0033459, 1.2: 0.0051239, 2.5: 0.026224}


class Case(NamedTuple):
    position_mm: float
    depth_mm: float
    weak_clamp: bool
    paper_forest_mm: float
    paper_network_mm: float


CASES = {
    "fem-1": Case(100, 1.0, False, 97.7, 99.6),
    "fem-2": Case(150, 1.0, False, 148.3, 148.9),
    "fem-3": Case(400, 1.0, False, 400.0, 398.3),
    "fem-4": Case(550, 1.0, False, 539.6, 554.7),
    "fem-5": Case(613, 1.0, False, 615.3, 612.6),
    "fem-6": Case(133, 1.0, True, 136.3, 132.3),
    "fem-7": Case(280, 1.2, True, 303.4, 280.8),
    "fem-8": Case(410, 1.0, True, 410.1, 409.4),
    "fem-9": Case(570, 1.0, True, 570.1, 570.4),
    "fem-10": Case(962, 0.6, True, 976.3, 962.2),
    "lab-1i": Case(98, 2.5, True, 92.68, 99.13),
    "lab-1n-i": Case(98, 2.5, False, 32.05, 96.4),
}

_MODEL_HEALTHY_HZ = (4.09, 25.627, 71.757, 140.63, 232.53, 347.46, 485.47, 646.59)
_LABORATORY_HEALTHY_HZ = {
    "lab-1i": (4.035, 25.284, 70.970, 139.090, 230.336, 344.196, 481.809, 641.261),
    "lab-1n-i": (4.0051, 25.111, 70.48, 138.95, 229.21, 341.18, 476.93, 635.49),
}
_DAMAGED_HZ = {
    "fem-1": (4.081, 25.606, 71.745, 140.631, 232.472, 347.229, 484.947, 645.751),
    "fem-2": (4.082, 25.620, 71.754, 140.552, 232.257, 347.024, 485.083, 646.448),
    "fem-3": (4.087, 25.601, 71.708, 140.588, 232.186, 347.447, 484.904, 646.092),
    "fem-4": (4.089, 25.588, 71.739, 140.478, 232.383, 347.238, 484.950, 646.435),
    "fem-5": (4.089, 25.593, 71.686, 140.609, 232.189, 347.401, 485.079, 645.855),
    "fem-6": (4.073, 25.568, 71.624, 140.323, 231.864, 346.328, 483.945, 644.903),
    "fem-7": (4.073, 25.555, 71.445, 140.116, 231.936, 346.097, 483.238, 644.674),
    "fem-8": (4.080, 25.549, 71.579, 140.300, 231.744, 346.819, 483.831, 645.103),
    "fem-9": (4.082, 25.512, 71.586, 140.209, 231.700, 346.824, 483.324, 645.633),
    "fem-10": (4.088, 25.616, 71.727, 140.571, 232.430, 347.305, 485.241, 646.262),
    "lab-1i": (3.926, 24.935, 70.420, 138.211, 228.362, 339.873, 474.057, 630.080),
    "lab-1n-i": (3.926, 24.935, 70.420, 138.211, 228.362, 339.873, 474.057, 630.080),
}


def published_shifts(name: str) -> Shifts:
    healthy_hz = _LABORATORY_HEALTHY_HZ.get(name, _MODEL_HEALTHY_HZ)
    return Shifts.between(dict(enumerate(healthy_hz, 1)), dict(enumerate(_DAMAGED_HZ[name], 1)))
