"""Zarr stores: sweeps that are written as they go, and can be resumed, extended and shared out."""

SUFFIX = ".zarr"
