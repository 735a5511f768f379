"""Pictures. Each module imports matplotlib only when it draws."""
