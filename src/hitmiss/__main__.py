from hitmiss.cli.app import main

main()
