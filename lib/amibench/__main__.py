"""Lets `python -m amibench` run the command line."""

from amibench.cli.main import main

main(prog_name="amibench")
