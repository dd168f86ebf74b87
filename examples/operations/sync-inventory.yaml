description: Copies stock levels from the warehouse system. With its retries it can outlast an hour.
schedule: "0 * * * *"

steps:
  - id: sync
    run: ./bin/inventory sync
    timeout_sec: 1500
    retry_policy:
      limit: 2
      interval_sec: 60
