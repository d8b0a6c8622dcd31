"""Speed benchmarks and simulation studies, too long for the test suite."""
