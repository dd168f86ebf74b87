description: Downloads the day's exchange rates.
schedule: "0 8 * * *"

steps:
  - id: fetch
    run: ./bin/rates fetch
    timeout_sec: 120
    retry_policy:
      limit: 2
      interval_sec: 60
