from ctxmode.interfaces.cli import launch

raise SystemExit(launch())
