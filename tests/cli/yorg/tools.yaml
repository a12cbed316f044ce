YORG: 0.0.1
info:
  title: shop tools
  version: 'v1'
tools:
  price_check:
    name: prices
    entity_name: PriceCheckEntity
    summary: Find the price of an item
    parameters:
      - name: items
        description: What to price
        required: true
        parameter_schema:
          type: array
          items:
            - type: string
    responses: {}
  booking:
    name: booking
    entity_name: TableBookingEntity
    summary: Book a table
    parameters: []
    responses: {}
  adder:
    name: adder
    entity_name: ExampleStatefulToolEntity
    summary: Add two numbers
    parameters: []
    responses: {}
  coder:
    name: coder
    entity_name: SWEToolEntity
    summary: Change a repository
    parameters: []
    responses: {}
