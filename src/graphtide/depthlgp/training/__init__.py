"""Learning the parameters from hidden nodes."""
