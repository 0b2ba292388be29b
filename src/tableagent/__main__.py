from tableagent.cli import main

main()
