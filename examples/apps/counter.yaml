description: A counter with one button.
python: |
  state = {"count": 0}

  def add():
      state["count"] += 1

  def view(state):
      return [
          "This is a counter.",
          ui.group(f"Current Value: {state['count']}"),
          ui.button("add", add),
      ]
