from amibench.cli.main import main

main(prog_name="amibench")
