- created_at: 1700000000
  description: null
  file_ids: []
  id: 0b9e6c1e-3f0a-4d53-9a55-6f1c2d7e8a01
  instructions: Take bookings.
  metadata: {}
  model: gpt-4-1106-preview
  name: Front desk
  object: assistant
  tools:
    - type: booking
    - type: adder
    - type: coder
    - type: data_analyzer
- created_at: 1700000100
  id: 0b9e6c1e-3f0a-4d53-9a55-6f1c2d7e8a02
  name: 007
  tools:
    - type: ''
