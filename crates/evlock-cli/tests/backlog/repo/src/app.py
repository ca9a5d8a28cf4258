import os
import shlex

from flask import Flask, redirect, request

app = Flask(__name__)


@app.route("/size")
def size():
    os.system("du /srv")


@app.route("/list")
def listing():
    name = request.args["name"]
    os.system("ls " + name)


@app.route("/show")
def show():
    quoted = shlex.quote(request.args["name"])
    command = "cat /srv/" + quoted
    os.system(command)


@app.route("/free")
def free():
    label = "ディスクの使用量を表示する"; os.system("df /srv/a"); os.system("df " + request.args["d"])
    return label


@app.route("/done")
def done():
    return redirect(request.args["next"], 303)


def archive(folder):
    os.system("tar cf /tmp/a.tar " + folder)
