# Shared by every job of the shop.
env:
  - APP_ENV: production
  - APP_HOME: /srv/shop
  - LOG_LEVEL: info
  - DB_HOST: db.internal
  - DB_NAME: shop
  - WAREHOUSE_HOST: warehouse.internal
  - SEARCH_URL: http://search.internal:9200
  - BACKUP_BUCKET: s3://shop-backups
  - ALERT_CHANNEL: ops-alerts

handler_on:
  failure:
    run: ./bin/alert --channel ${ALERT_CHANNEL}
    timeout_sec: 30
