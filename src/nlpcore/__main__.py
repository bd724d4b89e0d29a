from nlpcore.cli.main import main

main()
