"""`python -m qjax`."""

from qjax.cli.main import main

main()
