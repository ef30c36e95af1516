"""What a measurement is: the one leaf that acquisition and models share."""
