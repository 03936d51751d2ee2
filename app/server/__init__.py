"""The process around the API: its command line, settings, logs, start-up and backups."""
