"""Clusters from the Fokker-Planck flow."""
