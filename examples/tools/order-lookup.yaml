description: Look up an order by its number
parameters:
  type: object
  properties:
    id: { type: string, description: The order's number }
  required: [id]
handler:
  http:
    url: http://n8n:5678/webhook/order
idempotent: true
