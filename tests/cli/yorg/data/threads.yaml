- assistant_id: 0b9e6c1e-3f0a-4d53-9a55-6f1c2d7e8a01
  created_at: 1700000200
  id: 7c2d1a90-55b1-4c0e-8d7a-1e4f9b3c6d01
  message_history:
    - - user: "\u4F60\u597D"
      - assistant: Good evening.
    - - user: 089
      - assistant:
          assistant:
            message: A table for 89, then.
          type: success
    - - user: ''
      - assistant:
          content:
            result: 5
  metadata: {}
  object: thread
- assistant_id: null
  created_at: 1700000300
  id: 7c2d1a90-55b1-4c0e-8d7a-1e4f9b3c6d02
  message_history:
    - content: Are you open?
      role: user
    - !!python/object:shop.threads.MessageRecord
      __dict__:
        content: Until ten.
        role: assistant
      __fields_set__: !!set
        content: null
        role: null
- assistant_id: null
  created_at: 1700000400
  id: 7c2d1a90-55b1-4c0e-8d7a-1e4f9b3c6d03
  message: []
