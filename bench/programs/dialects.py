"""What surrounds the parts in each language: Flask, Express, a servlet, and net/http."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    extension: str
    frame: str
    declaration: str
    parameter: str
    stop: str
    # The line that each name needs, if a program uses it.
    imports: dict[str, str]


FLASK = """\
@imports
from flask import Flask, Response, make_response, redirect, request

app = Flask(__name__)

@tops
@app.route("/@name", methods=["POST"])
def handle@name():
    @rest
    return "", 204
"""

EXPRESS = """\
@imports
const express = require("express");

const app = express();
app.use(express.urlencoded({ extended: false }));

@tops
app.post("/@name", (req, res) => {
    @rest
});
"""

SERVLET = """\
import java.io.*;
import java.util.*;
import java.util.function.*;
import javax.servlet.ServletException;
import javax.servlet.annotation.WebServlet;
import javax.servlet.http.*;
@imports

@WebServlet("/@name")
public class @name extends HttpServlet {
    @tops
    protected void doPost(HttpServletRequest request, HttpServletResponse response) throws ServletException {
        try {
            @rest
        } catch (Exception failure) {
            throw new ServletException(failure);
        }
    }
}
"""

NET_HTTP = """\
package app

import (
    "net/http"
    @imports
)

@tops
func handle@name(w http.ResponseWriter, r *http.Request) {
    @rest
}

func init() {
    http.HandleFunc("/@name", handle@name)
}
"""

PYTHON_MODULES = "html json logging os re shlex sqlite3 subprocess urllib.parse"
NODE_MODULES = {name: name for name in ("child_process", "fs", "path", "pg", "util")} | {
    "escapeHtml": "escape-html"
}
JAVA_CLASSES = """
    java.net.URLDecoder java.net.URLEncoder java.nio.file.Files java.nio.file.Paths java.sql.Connection
    java.sql.DriverManager java.sql.Statement java.util.logging.Level java.util.logging.Logger
    java.util.regex.Pattern org.owasp.encoder.Encode
"""
GO_PACKAGES = """
    database/sql errors fmt html io log maps net/url os os/exec path/filepath regexp slices strconv strings
    sync
"""

DIALECTS = {
    "python": Dialect(
        "py",
        FLASK,
        "@out = @text",
        'request.args["{}"]',
        'return "", 400',
        {module.split(".")[0]: f"import {module}" for module in PYTHON_MODULES.split()},
    ),
    "javascript": Dialect(
        "js",
        EXPRESS,
        "const @out = @text;",
        "req.query.{}",
        "return res.sendStatus(400);",
        {name: f'const {name} = require("{module}");' for name, module in NODE_MODULES.items()},
    ),
    "java": Dialect(
        "java",
        SERVLET,
        "String @out = @text;",
        'request.getParameter("{}")',
        "return;",
        {name.split(".")[-1]: f"import {name};" for name in JAVA_CLASSES.split()},
    ),
    "go": Dialect(
        "go",
        NET_HTTP,
        "@out := @text",
        'r.FormValue("{}")',
        "return",
        {package.split("/")[-1]: f'"{package}"' for package in GO_PACKAGES.split()},
    ),
}
