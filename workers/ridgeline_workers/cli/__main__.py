from ridgeline_workers.cli import main

main()
