"""External methods: functions, estimators and commands, each run in a separate process."""
