"""Fokker-Planck dynamics on graphs."""
