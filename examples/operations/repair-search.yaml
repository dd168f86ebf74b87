description: Drops the damaged shards, then rebuilds the index.
type: chain

steps:
  - id: drop_shards
    run: ./bin/search drop-damaged
    timeout_sec: 300

  - id: rebuild
    action: dag.run
    with:
      dag: rebuild-search
