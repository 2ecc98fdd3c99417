"""The wrappers that users put around an env: what they change, and what they remember."""
