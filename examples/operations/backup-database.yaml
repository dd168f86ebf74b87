description: Dumps the database. 02:30 does not exist in Berlin on one day in March.
schedule: "30 2 * * *"

steps:
  - id: dump
    run: ./bin/backup --to ${BACKUP_BUCKET}
    timeout_sec: 5400
