description: Count the words of a text
parameters:
  - name: text
    description: The text to count
    required: true
    parameter_schema: { type: string }
handler:
  python: |
    {"words": len(arguments["text"].split())}
idempotent: true
