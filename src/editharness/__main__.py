from editharness.cli import main

main()
