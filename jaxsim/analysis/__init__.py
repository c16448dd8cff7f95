"""Thin layers over sweeps: clusters, sensitivity, and fits to experiments."""
