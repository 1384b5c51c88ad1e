"""A shop's assistant that streams, keeps threads, searches several times and calls tools.

It follows rules, so it needs no model. `--break` gives it a fault for ragmeter to find.
"""

import argparse
import contextlib
import json
import re
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

POLICIES = {
    "returns": "You can return an item within 30 days of delivery.",
    "shipping": "Shipping is free for orders over 50 euros.",
    "warranty": "Every item has a warranty of two years.",
}
ORDERS = {
    str(1001 + number): {"state": "packed" if number % 2 else "paid", "arrives": day}
    for number, day in enumerate(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"] * 2)
}


def search(query):
    return [
        {"id": name, "source": f"help/{name}.md", "text": text}
        for name, text in POLICIES.items()
        if name.startswith(query)
    ]


def order_status(order):
    found = ORDERS[order]
    return f"Order {order} is {found['state']} and arrives on {found['arrives']}."


def cancel_order(order):
    return f"Order {order} was {ORDERS[order]['state']} and is now cancelled."


class Assistant:
    """`threads` holds what the user has said in each thread."""

    def __init__(self, fault=None):
        self.fault = fault
        self.threads = {}

    def reply(self, text, thread_id):
        """Yield the events of one reply, each as its name and its data."""
        thread_id = thread_id or uuid.uuid4().hex
        said = self.threads.setdefault(thread_id, [])
        said.append(text)
        yield "start", {"thread_id": thread_id}
        sentences = []
        for query in re.findall("return|shipping|warranty", text.lower()):
            hits = search(query)
            sentences += [hit["text"] for hit in hits]
            yield "search", {"query": query, "hits": hits}
        if re.search(r"\b(?:where|when|cancel)\b", text.lower()):
            remembered = text if self.fault == "memory" else " ".join(said)
            if orders := re.findall(r"\b\d{4}\b", remembered):
                sentences.append((yield from self.use_tool(text, orders[-1])))
            else:
                sentences.append("Which order do you mean?")
        for word in re.findall(r"\S+\s*", " ".join(sentences) or "You are welcome."):
            yield "token", {"text": word}
        yield "end", {"finish_reason": "stop"}

    def use_tool(self, text, order):
        cancels = "cancel" in text.lower() and self.fault != "tools"
        tool = cancel_order if cancels else order_status
        if self.fault == "arguments":
            order = str(int(order) + 1)
        call = {"id": uuid.uuid4().hex, "name": tool.__name__}
        yield "tool_call", call | {"arguments": {"order": order}}
        if order not in ORDERS:
            yield "tool_result", call | {"error": f"there is no order {order}"}
            return f"I cannot find order {order}."
        output = tool(order)
        yield "tool_result", call | {"output": output}
        return output


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assistant, thread_id = self.server.assistant, asked.get("thread_id")
        if thread_id and thread_id not in assistant.threads:
            self.send_error(404, "No such thread")
            return
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for name, data in assistant.reply(asked["question"], thread_id):
                self.wfile.write(f"event: {name}\ndata: {json.dumps(data)}\n\n".encode())

    def log_message(self, *_):
        pass


def make_server(assistant, port=0):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.assistant = assistant
    return server


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8400)
    parser.add_argument("--break", dest="fault", choices=("tools", "arguments", "memory"))
    args = parser.parse_args()
    with make_server(Assistant(args.fault), args.port) as served:
        print(f"Listening on http://127.0.0.1:{served.server_port}/chat", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            served.serve_forever()
