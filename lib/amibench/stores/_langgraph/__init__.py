"""What the LangGraph stores share. A subject has three parts, and each is chosen apart from the others.

The workload is the graph (`workloads/` runs it, `shape.py` tells the editors of it). The saver is the
database's stock one, or a factory's (`driver.py`). The storage is each store's own connection and editor.
"""
