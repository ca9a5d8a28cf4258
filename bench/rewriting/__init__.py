"""Changes copies of judged code in ways whose effect on the verdict is known."""
