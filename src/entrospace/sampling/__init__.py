"""The sample design of a table: duplicate rows and serial dependence."""
