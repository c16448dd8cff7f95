"""What dictators give in experiments, from Engel's meta-study.

C. Engel, "Dictator games: a meta study", Experimental Economics (2011). The shares are those of all studies,
as Brookins and DeBacker entered them. Only those at 0, ½ and 1 were checked against a second source. As
published, they are rounded and sum to 1.0001.
"""

ENGEL_CREDIT = "Engel (2011)"
ENGEL_AMOUNTS = tuple(tenth / 10 for tenth in range(11))  # shares of the endowment
ENGEL_SHARES = (0.3611, 0.0914, 0.0881, 0.0891, 0.0723, 0.1674, 0.0389, 0.0197, 0.0107, 0.0070, 0.0544)
