description: Reconciles yesterday's payments and pays the sellers. Try failing a step, or another MODE.
schedule: "0 6 * * *"
params:
  - MODE: incremental

defaults:
  timeout_sec: 600

steps:
  - id: download_statement
    run: ./bin/bank download
    retry_policy:
      limit: 3
      interval_sec: 30
      backoff: 2.0
      exit_code: [75]

  - id: download_fees
    run: ./bin/bank fees
    continue_on:
      failure: true

  - id: choose_mode
    action: router.route
    depends: [download_statement, download_fees]
    with:
      value: ${params.MODE}
      routes:
        incremental: [match_yesterday]
        full: [match_all]

  - id: match_yesterday
    run: ./bin/payments match --since yesterday

  - id: match_all
    run: ./bin/payments match --all
    timeout_sec: 3600

  - id: pay_sellers
    run: ./bin/payments pay
    depends: [match_yesterday, match_all]
    preconditions:
      - condition: ./bin/payments is-balanced

  - id: report
    action: dag.run
    depends: pay_sellers
    with:
      dag: send-report
      params:
        REPORT: settlement

handler_on:
  failure:
    run: ./bin/alert --channel finance
  exit:
    run: ./bin/payments unlock
