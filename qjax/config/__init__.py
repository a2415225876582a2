"""Every option, once, with its defaults and the papers' presets. Imports nothing heavy."""
