"""Node features: reading them in, encoding them, and regressing vectors on them."""
