description: Asks customers to review last week's orders.
schedule: "0 8 * * *"

steps:
  - id: remind
    run: ./bin/reviews remind
    timeout_sec: 900
