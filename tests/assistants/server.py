"""A chat and transcription server that only sleeps, so that its times are known. It needs only Python.

A request may set an option for itself: as a field, or as words such as gap=0.1 in its question.
"""

import argparse
import asyncio
import json
import os
import re
import time

OPTIONS = {
    "first": 0.2,  # Seconds from the request's last byte, or from getting a slot, to the first content.
    "gap": 0.02,  # Seconds for each token.
    "tokens": 10,
    "per_chunk": 1,
    "slots": 10_000,
    "usage": 1,
    "stall": 0.0,  # Seconds more before the second chunk.
    "fault": "",  # cut, unfinished, error, silent or empty
    "every": 1,  # Which requests have the fault or the stall. The first never has.
    "say": "",  # The reply. By default it is numbered words, and `echo` repeats the question's last words.
    "log": "",
}


class Server:
    def __init__(self, options):
        self.options, self.slots = options, asyncio.Semaphore(options["slots"])
        self.requests = self.waiting = self.running = 0

    async def serve(self, reader, writer):
        try:
            while await self.exchange(reader, writer):
                pass
        except (OSError, asyncio.IncompleteReadError):
            pass
        writer.close()

    async def exchange(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
        began, path = time.monotonic(), head.split()[1]
        length = re.search(r"(?i)content-length: (\d+)", head)
        body = await reader.readexactly(int(length[1])) if length else b""
        entry = {"path": path, "head": head, "began": began, "asked": time.monotonic(), "bytes": len(body)}
        if path == "/metrics":
            gauges = {"waiting": self.waiting, "running": self.running}
            return whole(
                writer, "".join(f"vllm:num_requests_{k} {v}\n" for k, v in gauges.items()), "text/plain"
            )
        if not path.endswith(("/chat/completions", "/audio/transcriptions", "/api/chat")):
            return whole(writer, '{"detail": "Not Found"}', status=404)
        request = {} if "transcriptions" in path else json.loads(body) if body[:1] == b"{" else {}
        self.requests += 1
        asked = self.options | {name: request[name] for name in OPTIONS if name in request and name != "log"}
        question = str((request.get("messages") or [{}])[-1].get("content"))
        asked |= {
            n: type(OPTIONS[n])(v)
            for n, v in re.findall(r"(\w+)=([\w.]+)", question)
            if n in OPTIONS and n != "log"
        }
        asked["tokens"] = request.get("max_tokens", asked["tokens"])
        if self.requests == 1 or self.requests % asked["every"]:
            asked |= {"fault": "", "stall": 0}
        replying = asyncio.create_task(self.reply(writer, request, asked, entry))
        leaving = asyncio.create_task(reader.read(1))  # Nothing comes meanwhile but the connection's end.
        await asyncio.wait([replying, leaving], return_when=asyncio.FIRST_COMPLETED)
        entry |= {"request": request, "cancelled": not replying.done(), "ended": time.monotonic()}
        for task in (replying, leaving):
            task.cancel()
        goes_on, _ = await asyncio.gather(replying, leaving, return_exceptions=True)
        if asked["log"]:
            with open(asked["log"], "a") as log:  # noqa: PTH123
                log.write(json.dumps(entry) + "\n")
        return goes_on is True

    async def reply(self, writer, request, asked, entry):
        if "transcriptions" in entry["path"]:
            await until(entry["asked"] + asked["first"])
            return whole(writer, json.dumps({"text": asked["say"]}))
        is_lines = entry["path"] == "/api/chat"
        kind = "application/x-ndjson" if is_lines else "text/event-stream"
        writer.write(
            f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
        )

        def send(event):
            text = event if isinstance(event, str) else json.dumps(event)
            data = (f"{text}\n" if is_lines else f"data: {text}\n\n").encode()
            writer.write(b"%x\r\n%b\r\n" % (len(data), data))

        def chunk(delta, finish=None):
            choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
            shape = {
                "id": "chatcmpl-1",
                "object": "chat.completion.chunk",
                "model": "sleeper",
                "choices": choices,
            }
            send({"message": delta, "done": False} if is_lines else shape)

        chunk({"role": "assistant", "content": ""})
        is_queued, self.waiting = self.slots.locked(), self.waiting + 1
        try:
            await self.slots.acquire()
        finally:
            self.waiting -= 1
        self.running += 1
        try:
            words, due = (
                words_for(request, asked, self.requests),
                time.monotonic() if is_queued else entry["asked"],
            )
            due += asked["first"]
            entry["reply"] = ""
            for place in range(0, 0 if asked["fault"] == "empty" else len(words), asked["per_chunk"]):
                await until(due)
                if place >= len(words) / 2 and asked["fault"] in ("cut", "unfinished", "error", "silent"):
                    break
                chunk({"content": (text := "".join(words[place : place + asked["per_chunk"]]))})
                entry["reply"] += text
                due += asked["gap"] * asked["per_chunk"] + (0 if place else asked["stall"])
            if asked["fault"] == "silent":
                await asyncio.Future()
        finally:
            self.running -= 1
            self.slots.release()
        if asked["fault"] == "cut":
            return False
        if asked["fault"] == "error":
            send({"error": {"message": "out of memory"}})
        if asked["fault"] != "unfinished" and is_lines:
            send({"done": True, "eval_count": len(words)})
        elif asked["fault"] != "unfinished":
            chunk({}, "stop")
            if asked["usage"] and request.get("stream_options", {}).get("include_usage"):
                send(
                    {
                        "choices": [],
                        "usage": {"prompt_tokens": entry["bytes"] // 4, "completion_tokens": len(words)},
                    }
                )
            send("[DONE]")
        writer.write(b"0\r\n\r\n")
        return True


def words_for(request, asked, number):
    if asked["say"] == "echo":
        return [f"{word} " for word in request["messages"][-1]["content"].split()[-2:]]
    return [
        f"{word} "
        for word in asked["say"].split()
        or [f"{number % 100:02}w{n % 100:02}" for n in range(asked["tokens"])]
    ]


def whole(writer, text, kind="application/json", status=200):
    body = text.encode()
    writer.write(
        f"HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
    )
    return True


async def until(due):
    if (left := due - time.monotonic()) > 0:
        await asyncio.sleep(left)


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=int(os.environ.get("PORT", 8000)))
    for name, default in OPTIONS.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = vars(parser.parse_args())
    async with await asyncio.start_server(
        Server(options).serve, options["host"], options["port"], backlog=4096
    ) as server:
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
