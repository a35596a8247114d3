"""From saved results to one cell table, in pandas. Only this room reads published claims."""
