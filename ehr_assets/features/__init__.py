"""What a model may know about each row, read through one gate."""
