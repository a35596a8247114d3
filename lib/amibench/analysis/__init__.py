"""Turns saved results into tables, scores and answers. Only this package reads published claims."""
