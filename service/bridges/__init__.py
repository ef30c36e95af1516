"""Read-only views of health for control systems and historians, each in a process of its own."""
