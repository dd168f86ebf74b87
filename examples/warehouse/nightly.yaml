description: Loads yesterday's users and orders, then publishes the report.
schedule: "0 2 * * *"
params:
  - DATE: yesterday

defaults:
  timeout_sec: 600
  retry_policy:
    limit: 3
    interval_sec: 5
    exit_code: [75]
  env:
    - REGION: eu-west-1

steps:
  - id: fetch_users
    action: http.request
    with:
      method: GET
      url: https://api.example.com/users?day=${params.DATE}

  - id: fetch_orders
    action: http.request
    with:
      method: GET
      url: https://api.example.com/orders?day=${params.DATE}

  - id: load_users
    action: warehouse.load
    depends: fetch_users
    with:
      table: users
      batch: 2000

  - id: load_orders
    action: warehouse.load
    depends: fetch_orders
    with:
      table: orders
    timeout_sec: 1800
    retry_policy:
      limit: 1
      interval_sec: 30
    env:
      - LOG_LEVEL: debug
      - RUN_DATE: ${DATE}

  - id: build_report
    action: dag.run
    depends: [load_users, load_orders]
    with:
      dag: report
      params:
        DATE: ${params.DATE}

  - id: publish
    run: ./publish.sh --host ${WAREHOUSE_HOST}
    depends: build_report

handler_on:
  failure:
    action: slack.notify
    with:
      text: The nightly load failed
  exit:
    run: rm -rf ./staging
