from soma_action.entry.cli import main

raise SystemExit(main())
