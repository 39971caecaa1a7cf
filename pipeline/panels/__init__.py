"""Panel selection after PODIUM: profiles, groups, solvers and the holdout evaluation."""
