"""What learners are made of. `gridplay.learners` makes these public."""
