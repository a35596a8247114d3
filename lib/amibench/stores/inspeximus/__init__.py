"""The code that measures the memory of inspeximus, with its receipts."""
