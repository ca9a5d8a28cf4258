import os

from flask import Flask, request

app = Flask(__name__)


@app.route("/invoice")
def invoice():
    number = request.args["number"]
    os.system("print-invoice " + number)
    return "ok"
