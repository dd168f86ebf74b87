description: Compresses and deletes old logs.
schedule: "0 0 * * *"

steps:
  - id: rotate
    run: logrotate ${APP_HOME}/logrotate.conf
