"""Honest biomarker thresholds and a model zoo for survival analysis."""
