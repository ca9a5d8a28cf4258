import os


def damaged():
    command = "true"
    command = = input(
    os.system(command)  # => either cited command injection
