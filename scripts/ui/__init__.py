"""What people see: tables, the terminal and the window."""
