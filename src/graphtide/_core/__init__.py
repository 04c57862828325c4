"""What every package needs: errors, checks, array types, kernels, progress and durable files."""
