description: Requests the most visited pages. No step waits for a person, so the wait handler cannot fire.
schedule: "0 8 * * *"

steps:
  - id: warm
    run: ./bin/cache warm --top 500
    timeout_sec: 1200

handler_on:
  wait:
    run: ./bin/alert --channel ${ALERT_CHANNEL} --text "The cache is cold"
