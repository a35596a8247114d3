"""Charts, the page, the summary and the terminal. Reads only the cell table and results."""
