description: Recomputes prices during opening hours.
schedule: "*/30 8-19 * * mon-sat"

steps:
  - id: refresh
    run: ./bin/prices refresh
    timeout_sec: 600
