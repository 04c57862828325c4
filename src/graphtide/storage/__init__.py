"""Arrays and journals on disk. It knows names and versions, and nothing of DepthLGP."""
