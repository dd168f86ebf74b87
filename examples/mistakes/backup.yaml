schedule: "0 2 * * 7"

defaults:
  retry_policy:
    limit: 3
    interval_sec: 60

steps:
  - id: dump
    run: pg_dump shop > shop.sql
    env:
      - PG_VERSION: 16.10

  - id: compress
    run: gzip shop.sql
    depends: dump
    retry_polcy:
      limit: 1
      interval_sec: 0

  - id: upload
    run: ./upload.sh shop.sql.gz
    depends: compres

  - id: announce
    run: ./announce.sh
    depends: upload
    retry_policy:
      limit: 0
