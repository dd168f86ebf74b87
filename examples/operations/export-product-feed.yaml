description: Publishes the product feed for price comparison sites.
schedule: "0 8 * * *"

steps:
  - id: export
    run: ./bin/feed export
    timeout_sec: 2700
