"""The learner contract, and the built-in learners, each written as a user would write it."""
