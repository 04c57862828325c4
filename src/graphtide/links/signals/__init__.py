"""What can be said of a pair of nodes: by walks, roles, time, latent states and features."""
