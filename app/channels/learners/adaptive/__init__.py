"""The default device learner. Start at `learner`."""
