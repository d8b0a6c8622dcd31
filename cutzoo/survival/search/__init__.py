"""Searching for cuts in a Cox model, and inference that pays for the search."""
