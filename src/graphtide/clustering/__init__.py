"""Clustering and diffusion maps, built on the dynamics."""
