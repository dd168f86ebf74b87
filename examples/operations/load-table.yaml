description: Copies one table to the warehouse.
params:
  - TABLE: orders

steps:
  - id: copy
    run: ./bin/warehouse copy ${params.TABLE}
    timeout_sec: 240
    retry_policy:
      limit: 4
      interval_sec: 15
