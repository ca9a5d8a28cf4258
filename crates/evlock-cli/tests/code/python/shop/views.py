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
    return str(eval(request.form["sum"]))  # => supported CWE-78


@app.route("/item/<int:number>")
def item(number):
    os.system(f"show {number}")  # => refuted command injection


@app.route("/hello/<name>")
def hello(name):
    return "<p>" + name + "</p>"  # => supported XSS


@app.route("/quoted")
def quoted():
    subprocess.run("ls " + shlex.quote(request.args["folder"]), shell=True)  # => refuted command injection


@app.route("/loop")
def loop():
    first = second = third = "true"
    while os.path.exists("busy"):
        first, second, third = second, third, request.args["next"]
    os.system(first)  # => supported command injection


@app.route("/fallback")
def fallback():
    size = request.args["size"]
    try:
        size = int(size)
    except ValueError:
        pass  # => supported the error is swallowed
    os.system(f"resize {size}")  # => supported command injection


@app.route("/dead")
def dead():
    if 1 > 2:
        os.system(request.args["command"])  # => refuted command injection


@app.route("/digits")
def digits():
    page = request.args["page"]
    if not page.isdigit():
        abort(400)
    os.system("page " + page)  # => refuted command injection


@app.route("/homemade")
def homemade():
    os.system("echo " + request.args["text"].replace(";", ""))  # => cited command injection


@app.route("/template")
def template():
    return render_template_string("Hello " + request.args["name"])  # => supported template injection


@app.route("/load")
def load():
    pickle.loads(request.data)  # => supported unsafe deserialization


@app.route("/again")
def again():
    return redirect(request.url)  # => cited open redirect
