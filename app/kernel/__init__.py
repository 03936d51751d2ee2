"""What every learner is built from: compilation, named state and random draws."""
