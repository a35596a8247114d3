"""The code that measures SqliteSaver under the hash-chained log of langgraph-ledger."""
