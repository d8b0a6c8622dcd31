"""Lifetime regression on arrays: its likelihood, its maximum and its predictions."""
