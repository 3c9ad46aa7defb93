"""The training loop, and the kernel code that the model families share."""
