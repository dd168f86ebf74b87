consts:
  - image: registry.example.com/shop
params:
  - TARGET: staging
  - VERSION: latest
working_dir: ./shop
timeout_sec: 7200

defaults:
  timeout_sec: 900

steps:
  - id: build
    run: docker build -t ${consts.image}:${params.VERSION} .
    retry_policy: &patient
      limit: 4
      interval_sec: 10
      backoff: 2.0

  - id: test
    run: [make lint, make test]
    depends: build

  - id: choose_target
    action: router.route
    depends: test
    with:
      value: ${params.TARGET}
      routes:
        staging: [deploy_staging]
        "re:^prod": [deploy_production]

  - id: deploy_staging
    run: ./deploy.sh staging

  - id: deploy_production
    run: ./deploy.sh production
    retry_policy: *patient
    approval:
      prompt: Keep this release?

  - id: check_regions
    depends: [deploy_staging, deploy_production]
    foreach:
      items: [eu-west, us-east, ap-south]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
        - id: smoke_test
          action: dag.run
          depends: warm_cache
          with:
            dag: smoke
            params:
              REGION: ${foreach.region}

---
name: smoke
type: chain
params:
  - REGION: eu-west

steps:
  - run: curl -fsS https://${REGION}.example.com/health
  - run: ./checkout-test.sh ${REGION}
