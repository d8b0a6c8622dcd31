"""Draws in; summaries, diagnostics, predictions, comparisons and files out."""
