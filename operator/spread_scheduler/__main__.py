from spread_scheduler.cli.main import main

main()
