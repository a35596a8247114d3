from amibench.front.cli import main

main(prog_name="amibench")
