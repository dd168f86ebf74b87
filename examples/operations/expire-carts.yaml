description: Deletes carts that have been idle for a week.
schedule: "15 */6 * * *"

steps:
  - id: expire
    run: ./bin/carts expire --days 7
