from ragwhy.cli import main

main()
