openapi: 3.1.0
info: { title: Shop, version: '1' }
servers: [{ url: / }]
security: [{ shopKey: [] }]
paths:
  /orders/{id}:
    get:
      operationId: getOrder
      summary: One of the customer's orders, with its status.
      parameters: [{ $ref: '#/components/parameters/id' }, { $ref: '#/components/parameters/customer' }]
      responses:
        '200': { description: The order }
        '404': { description: The customer has no such order }
  /orders/{id}/refund:
    post:
      operationId: refundOrder
      summary: Refunds one of the customer's orders in full.
      parameters: [{ $ref: '#/components/parameters/id' }, { $ref: '#/components/parameters/customer' }]
      responses:
        '200': { description: The refunded order }
        '404': { description: The customer has no such order }
components:
  parameters:
    id: { name: id, in: path, required: true, description: Such as A-1001, schema: { type: string } }
    customer: { name: X-Customer, in: header, required: true, schema: { type: string } }
  securitySchemes:
    shopKey: { type: http, scheme: bearer }
