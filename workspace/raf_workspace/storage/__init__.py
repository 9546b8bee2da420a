"""The database: its tables, transactions and history."""
