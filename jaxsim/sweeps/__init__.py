"""Running any model over a design, and keeping the results. Nothing here names a particular model."""
