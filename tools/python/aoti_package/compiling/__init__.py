"""The process that `export` starts. It changes PyTorch for good: import it nowhere else."""
