"""From the flow to clusters and their hierarchy."""
