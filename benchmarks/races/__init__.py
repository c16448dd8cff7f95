"""Programs side by side on the same cores. A race stops if a peer's results differ from jaxsim's."""
