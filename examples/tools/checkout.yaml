description: Takes an order, item by item
start_stage: init
finish_stage: done
state: { lines: [] }
all_stages:
  init:
    next_stage_entry:
      add: &item
        - { name: item, required: true, parameter_schema: { type: string, enum: [tea, cake] } }
        - { name: count, parameter_schema: { type: integer, minimum: 1, default: 1 } }
  add:
    description: Put an item in the basket
    handler:
      python: |
        state["lines"].append(arguments)
        {"items": sum(line["count"] for line in state["lines"])}
    next_stage_entry:
      add: *item
      address:
        - { name: street, required: true, parameter_schema: { type: string } }
  address:
    description: Say where it goes
    next_stage_entry:
      done: []
  done:
    description: Place the order
    handler:
      python: |
        f"{len(state['lines'])} lines go to {state['street']}"
