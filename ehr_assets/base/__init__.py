"""What every stage stands on: errors, the SQL runner, seeds, array shapes and workers."""
