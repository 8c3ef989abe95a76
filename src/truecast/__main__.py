from truecast.cli import main

main(prog_name="truecast")
