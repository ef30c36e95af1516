"""The Gaussian mixture detector, and torque from its index."""
