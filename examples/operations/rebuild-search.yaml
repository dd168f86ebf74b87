description: Rebuilds the search index, and repairs it if the check fails. The repair calls this workflow again.
schedule: "0 23 * * *"

steps:
  - id: rebuild
    run: ./bin/search rebuild --url ${SEARCH_URL}
    timeout_sec: 1800

  - id: repair
    action: dag.run
    depends: rebuild
    preconditions:
      - condition: ./bin/search is-damaged
    with:
      dag: repair-search
