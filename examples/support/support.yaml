name: support
type: llm
description: Helps a customer with orders, invoices and refunds.
instruction: |
  You work at a shop's help desk, and talk to one signed-in customer. Be brief.
  Look facts up before you answer. Refund an order when asked: staff will check it.
  Save what the customer wants you to remember.
endUsers: true
memory: { recall: { limit: 3 } }
tools:
  - type: openapi
    specUrl: http://127.0.0.1:3000/openapi.yaml
    auth: { type: bearer, token: { secret: shop } }
    # The customer comes from the credential. The model can neither see nor change this header.
    headers: { X-Customer: '{{auth.userId}}' }
    only: [get_order]
  - type: openapi
    specUrl: http://127.0.0.1:3000/openapi.yaml
    auth: { type: bearer, token: { secret: shop } }
    headers: { X-Customer: '{{auth.userId}}' }
    only: [refund_order]
    needsApproval: true
  - find_invoices # from tools.ts
  - spending_report # from tools.ts
  - save_memory
  - load_memory
