"""Timings of jaxsim beside its peers. Run `scripts/benchmark --help`."""
