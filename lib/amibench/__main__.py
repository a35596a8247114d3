from amibench.cli import main

main(prog_name="amibench")
