description: Closes the books on the last business day. It calls a workflow that is gone, and misspells a parameter.
calendar: weekdays
schedule:
  - expression: "0 21 * * *"
    business_days: [-1]

steps:
  - id: archive
    action: dag.run
    with:
      dag: archive-invoices

  - id: report
    action: dag.run
    depends: archive
    with:
      dag: send-report
      params:
        REPORT_NAME: closing
