"""Self-contained HTML reports, with their tables as CSV and their figures as SVG."""
