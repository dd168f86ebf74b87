description: Renews the TLS certificates that expire within a month.
schedule: "20 4 * * mon"

steps:
  - id: renew
    run: certbot renew --quiet
