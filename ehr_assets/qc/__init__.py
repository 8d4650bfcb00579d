"""Quality control: every raw row is kept, counted as a duplicate, or rejected with a reason."""
