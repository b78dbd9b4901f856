from ctxmode.interfaces.cli import main

raise SystemExit(main())
