"""Engine-neutral analyses of a resolved project: diff, lint, usage, search and the settings table."""
