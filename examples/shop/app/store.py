"""The shop's products, in a database that lives in memory."""

import sqlite3

database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT)")
database.execute("INSERT INTO products (name) VALUES ('kettle'), ('teapot')")


def search(name: str) -> list[str]:
    statement = f"SELECT name FROM products WHERE name LIKE '%{name}%'"
    return [row[0] for row in database.execute(statement)]


def product(number: str) -> str:
    key = int(number)
    row = database.execute(f"SELECT name FROM products WHERE id = {key}").fetchone()
    return str(row[0]) if row else ""
