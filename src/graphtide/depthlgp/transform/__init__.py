"""The network g from latent states to vectors, and the confidence."""
