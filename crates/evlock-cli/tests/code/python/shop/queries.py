import sqlite3

COLUMNS = ("name", "price")


def where(name):
    return "SELECT * FROM items WHERE name = '%s'" % name  # => real supported SQL injection


def ordered(column):
    if column not in COLUMNS:
        raise ValueError(column)
    return sqlite3.connect("db").execute(f"SELECT * FROM items ORDER BY {column}")  # => safe refuted SQL injection


def _count(table):
    return sqlite3.connect("db").execute("SELECT count(*) FROM " + table)  # => safe refuted SQL injection


def total(table):
    return sqlite3.connect("db").execute("SELECT sum(price) FROM " + table)  # => safe refuted SQL injection


def summary():
    return _count("items"), total("items")
