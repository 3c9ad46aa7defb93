"""File system, thread and display utilities that are independent of the models."""
