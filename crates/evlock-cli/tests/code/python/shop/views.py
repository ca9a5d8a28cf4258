import os
import pickle
import shlex
import sqlite3
import subprocess

from flask import Flask, abort, redirect, render_template_string, request

from . import queries

app = Flask(__name__)


@app.route("/search")
def search():
    sqlite3.connect("db").execute(queries.where(request.args["name"]))


@app.route("/sum")
def calculate():
    return str(eval(request.form["sum"]))  # => real supported CWE-95


@app.route("/item/<int:number>")
def item(number):
    os.system(f"show {number}")  # => safe refuted command injection


@app.route("/hello/<name>")
def hello(name):
    return "<p>" + name + "</p>"  # => real supported XSS


@app.route("/quoted")
def quoted():
    subprocess.run("ls " + shlex.quote(request.args["folder"]), shell=True)  # => safe refuted command injection


@app.route("/loop")
def loop():
    first = second = third = "true"
    while os.path.exists("busy"):
        first, second, third = second, third, request.args["next"]
    os.system(first)  # => real supported command injection


@app.route("/fallback")
def fallback():
    size = request.args["size"]
    try:
        size = int(size)
    except ValueError:
        pass  # => real supported the error is swallowed
    os.system(f"resize {size}")  # => real supported command injection


@app.route("/dead")
def dead():
    if 1 > 2:
        os.system(request.args["command"])  # => safe refuted command injection


@app.route("/digits")
def digits():
    page = request.args["page"]
    if not page.isdigit():
        abort(400)
    os.system("page " + page)  # => safe refuted command injection


@app.route("/homemade")
def homemade():
    os.system("echo " + request.args["text"].replace(";", ""))  # => real supported command injection


@app.route("/template")
def template():
    return render_template_string("Hello " + request.args["name"])  # => real supported template injection


@app.route("/load")
def load():
    pickle.loads(request.data)  # => real supported unsafe deserialization


@app.route("/again")
def again():
    return redirect(request.url)  # => safe missed open redirect
