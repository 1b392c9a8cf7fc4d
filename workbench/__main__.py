from surveytopics.cli import main

main()
