from indoortwin.cli import main

main()
