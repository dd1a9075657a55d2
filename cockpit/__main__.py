from agent_cockpit.cli.main import main

main()
