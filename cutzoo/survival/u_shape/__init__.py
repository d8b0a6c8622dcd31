"""U-shaped markers: the smooth curve, the test of its shape, and cuts of equal hazard."""
