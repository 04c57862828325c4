"""The posterior mean of the Gaussian process, and gradients through it."""
