description: Sends the queued customer emails.
schedule: "*/5 * * * *"

steps:
  - id: send
    run: ./bin/outbox flush
    timeout_sec: 120
