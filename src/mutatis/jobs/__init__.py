"""From settings to a result: the one path that Python and the commands both take."""
