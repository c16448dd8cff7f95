"""The words that rules are written in: pairing, hearing and counting."""
