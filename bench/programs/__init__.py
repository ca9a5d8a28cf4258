"""Small generated programs whose truth is found by running them."""
