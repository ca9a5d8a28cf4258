"""A tiny shop with deliberate faults, for evlock's example. It listens on loopback only."""

import html
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

import store


class Shop(BaseHTTPRequestHandler):
    server_version = "Shop/1.0"
    sys_version = ""

    def do_GET(self) -> None:
        url = urlparse(self.path)
        query = parse_qs(url.query)
        if url.path == "/search":
            name = query.get("name", [""])[0]
            self.reply(200, "\n".join(store.search(name)))
        elif url.path == "/product":
            number = query.get("id", ["1"])[0]
            self.reply(200, store.product(number))
        elif url.path == "/admin/export":
            self.reply(200, "order,product,quantity\n1001,kettle,2\n1002,teapot,1")
        elif url.path == "/admin/users":
            self.reply(403, "Access is not granted to anonymous users")
        else:
            self.reply(404, "No such page")

    def reply(self, status: int, text: str) -> None:
        body = (html.escape(text) + "\n").encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
