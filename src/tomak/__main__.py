from tomak.cli import main

main()
