description: Probes the storefront and the checkout.
schedule: "* * * * *"

steps:
  - id: probe
    run: ./bin/probe storefront checkout
    timeout_sec: 20
