"""Send numbered mail through a daemon while everything around it fails: `python -m benchmarks.drill`."""
