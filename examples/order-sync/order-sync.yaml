name: order-sync

defaults:
  timeoutMs: 15000
  onError: log
  retry:
    maxAttempts: 2
    delayMs: 500

input:
  type: httpPolling
  name: Fetch orders
  schedule: "*/15 * * * *"
  endpoint: https://shop.example.com/api/orders
  authentication:
    type: bearer
    credentials:
      token: ${SHOP_TOKEN}

filters:
  - type: condition
    name: Is it paid?
    expression: status == "paid"
    then:
      - type: http_call
        name: Look up the customer
        endpoint: https://crm.example.com/api/customers
        keys:
          - field: customerId
            paramType: query
            paramName: id
    else:
      - type: drop

  - type: loop
    name: Each order line
    field: lines
    itemName: line
    filters:
      - type: set
        target: line.currency
        value: EUR

  - type: mapping
    name: Rename fields
    onError: skip
    mappings:
      - source: id
        target: orderId

output:
  type: httpRequest
  name: Send to the ERP
  endpoint: https://erp.example.com/api/orders
  requestMode: single
  retry:
    maxAttempts: 4
    backoffMultiplier: 3
