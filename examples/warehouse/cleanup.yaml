schedule: "30 4 * * 0"

steps:
  - id: prune
    run: ./prune.sh --older-than 90d
    continue_on:
      exit_code: [3]
