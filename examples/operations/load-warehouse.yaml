description: Loads each table into the warehouse. Its retries multiply with those of the child.
schedule: "0 3 * * *"

steps:
  - id: load_tables
    action: dag.run
    with:
      dag: load-table
      params:
        TABLE: ${ITEM}
    parallel:
      items: [orders, customers, products, payments]
      max_concurrent: 2
    retry_policy:
      limit: 3
      interval_sec: 120

  - id: build_models
    run: dbt run --target ${APP_ENV}
    depends: load_tables
    timeout_sec: 1200
