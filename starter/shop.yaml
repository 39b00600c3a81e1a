name: shop
type: llm
description: Answers questions about orders.
instruction: |
  You work at a shop's help desk. Look orders up before you answer, and be brief.
tools:
  - order_status # from tools.ts
  - calculator # built in
