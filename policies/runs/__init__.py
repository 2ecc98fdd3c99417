"""Run folders: the one `Run` that reads them, their files, and a run as a policy."""
