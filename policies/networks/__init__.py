"""The networks, their checkpoint, and the policy that plays by one."""
