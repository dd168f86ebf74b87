description: Reclaims space. The step's timeout is longer than the workflow's.
schedule: "0 5 * * sun"
timeout_sec: 7200

steps:
  - id: vacuum
    run: vacuumdb --analyze --host ${DB_HOST} ${DB_NAME}
    timeout_sec: 10800
