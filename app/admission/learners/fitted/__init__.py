"""The default cell learner: see `learner`."""
