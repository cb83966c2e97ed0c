"""Taking a stack through its whole life in the sandbox, and reporting what the engine did."""
