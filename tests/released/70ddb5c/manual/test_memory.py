# test_memory.py
import amibench


def test_memory_integrity():
    amibench.check("params.yaml")
