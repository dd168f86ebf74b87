description: Mails the sales report on working days.
schedule: "0 8 * * mon-fri"

steps:
  - id: report
    action: dag.run
    with:
      dag: send-report
      params:
        REPORT: sales
