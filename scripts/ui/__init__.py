"""What people see: tables, the terminal, the window and the browser."""
