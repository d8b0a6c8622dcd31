"""One thin driver per method, and its result."""
