import os


def damaged():
    command = "true"
    command = = input(
    os.system(command)  # => cited command injection
