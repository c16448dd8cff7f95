"""Real experiments, read from a long table and checked."""

from jaxsim.experiments.contributions import Contributions, read_contributions
from jaxsim.experiments.donations import Donations, read_donations

__all__ = ["Contributions", "Donations", "read_contributions", "read_donations"]
