description: Says hello.
python: |
  def view(state):
      return "Hello, world!"
