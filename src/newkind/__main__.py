from newkind.cli import main

main()
