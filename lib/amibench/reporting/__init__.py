"""From saved results to tables, charts and pages. Only this package reads published claims."""
