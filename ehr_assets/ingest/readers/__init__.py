"""One module for each format: which of its tables we read, and through which query."""
