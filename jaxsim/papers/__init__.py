"""The two papers, reproduced: their experiments, their claims with verdicts, and the report."""
