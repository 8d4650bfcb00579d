"""Who gets a row, at what time, and with what label."""
