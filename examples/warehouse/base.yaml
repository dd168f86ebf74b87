# Shared by every workflow in this directory.
env:
  - LOG_LEVEL: info
  - WAREHOUSE_HOST: warehouse.internal

defaults:
  mail_on_error: true
  timeout_sec: 300

actions:
  warehouse.load:
    description: Load one table into the warehouse
    input_schema:
      type: object
      additionalProperties: false
      required: [table]
      properties:
        table:
          type: string
          description: The table to load
        batch:
          type: integer
          default: 500
    template:
      run: ./load.sh --table {{ .input.table }} --batch {{ .input.batch }}
      timeout_sec: 900
      env:
        - DB_PASSWORD: not-a-real-password

  slack.notify:
    input_schema:
      type: object
      required: [text]
      properties:
        text:
          type: string
    template:
      action: http.request
      with:
        method: POST
        url: ${SLACK_WEBHOOK}
        body: '{"text": {{ json .input.text }}}'
