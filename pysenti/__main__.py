from pysenti.cli import main

main(prog_name="pysenti")
