"""cutzoo timed beside its peers."""
