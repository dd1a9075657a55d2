from agent_cockpit.cli import main

main()
