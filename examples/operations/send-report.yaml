description: Renders one report and mails it.
type: chain
params:
  - REPORT: sales

defaults:
  timeout_sec: 300

steps:
  - id: render
    run: ./bin/report render ${params.REPORT}
  - id: mail
    run: ./bin/report mail ${params.REPORT}
