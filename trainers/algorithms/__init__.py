"""The learners: what each collects, and how it updates an agent."""
