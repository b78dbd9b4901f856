"""Seeded conversations with a mock model that checks each request, and answers what it was really sent."""

import json
import random

from tests.chat.talks import rows, user, web_search
from tests.chat.validators import blocks_of, signature, validate

PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABA"  # the header of a PNG of 64 by 64
TOOLS = [{"name": "look", "input_schema": {"type": "object"}}]


class Talk:
    """Plays the app and the model. `send(history, system, reply_tokens)` returns what went out."""

    def __init__(self, format, seed):
        self.format = format
        self.dice = random.Random(seed)
        self.history = []
        self.kept_thinking = 0
        self._needed = []  # what the next request must hold whole
        self._unfinished = []  # the server's results that open the next reply
        self._program = None

    def run(self, send, steps=24):
        if self.format == "anthropic" and self.dice.random() < 0.4:
            compaction = {"type": "compaction", "content": "They plan a trip.", "signature": "c2ln"}
            self.history.append({"role": "assistant", "content": [compaction]})
        self._ask(0)
        system = "Be brief."
        for step in range(1, steps):
            if self.dice.random() < 0.1:
                system = f"Be brief. It is {step} o'clock."
            request = send(self.history, system, self.dice.choice([50, 50, 50, 900, 1400]))
            validate(self.format, request)
            sent = json.dumps(request)
            assert all(json.dumps(text)[1:-1] in sent for text in self._needed)
            self.kept_thinking += sent.count("signed:")
            self._needed = [text for text in self._needed if text == PICTURE]
            getattr(self, f"_answer_{self.format}")(request, step)

    def _text(self, step):
        return rows(self.dice.choice([1, 1, 4, 15, 60, 300]), f"item{step}")

    def _ask(self, step):
        dice = self.dice
        text = dice.choice([self._text(step), f"What did I say earlier about item{step // 2}?"])
        self._needed = []
        content = [{"type": "input_text" if self.format == "responses" else "text", "text": text}]
        if dice.random() < 0.2:
            url = f"data:image/png;base64,{PICTURE}"
            source = {"type": "base64", "media_type": "image/png", "data": PICTURE}
            images = {
                "anthropic": {"type": "image", "source": source},
                "responses": {"type": "input_image", "image_url": url},
                "openai": {"type": "image_url", "image_url": {"url": url}},
            }
            content.insert(0, images[self.format])
            self._needed = [PICTURE]
            if dice.random() < 0.5:  # as chat apps send it: a message of its own, before the question
                self.history.append(user([content.pop(0)]))
        if self.format == "anthropic" and dice.random() < 0.3:
            source = {"type": "text", "media_type": "text/plain", "data": self._text(step)}
            content.insert(0, {"type": "document", "title": f"Paper {step}", "source": source})
        self.history.append(user(content))
        if dice.random() < 0.3:
            reminder = {"role": "system", "content": f"Reminder {step}."}
            if self.format == "anthropic" and dice.random() < 0.5:
                reminder["clear_at"] = "next_user_message"
            self.history.append(reminder)

    def _answer_openai(self, request, step):
        if self.dice.random() < 0.5:
            self.history.append({"role": "assistant", "content": self._text(step)})
            self._ask(step)
            return
        call = {"id": f"c{step}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        self.history.append({"role": "assistant", "tool_calls": [call], "reasoning_content": "Hm."})
        self.history.append({"role": "tool", "tool_call_id": f"c{step}", "content": self._text(step)})

    def _answer_responses(self, request, step):
        call = {"type": "function_call", "call_id": f"c{step}", "name": "look", "arguments": "{}"}
        output = {"type": "function_call_output", "call_id": f"c{step}", "output": self._text(step)}
        move = self.dice.choice(["say", "say", "call", "program"])
        if self._program and move != "program":
            self.history.append({"type": "program_output", "call_id": self._program, "result": "42"})
            self._program = None
        if not self._program:
            self.history.append({"type": "reasoning", "id": f"rs{step}", "encrypted_content": "x" * 80})
        if move == "program":
            if not self._program:
                self._program = f"p{step}"
                self.history.append({"type": "program", "call_id": self._program, "code": "look()"})
            call["caller"] = {"type": "program", "caller_id": self._program}
            self._needed.append(output["output"])
        if move == "say":
            self.history.append({"type": "message", "role": "assistant", "content": self._text(step)})
            self._ask(step)
        else:
            self.history += [call, output]

    def _answer_anthropic(self, request, step):
        move = self.dice.choice(["say", "say", "search", "call", "search and call", "program"])
        call = {"type": "tool_use", "id": f"t{step}", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"t{step}", "content": self._text(step)}
        blocks = []
        if move != "program" or not self._program:
            blocks = [
                *self._unfinished,
                {"type": "thinking", "thinking": "Hm.", "signature": signature(request)},
            ]
            self._unfinished = []
            self._program = None
        search = web_search(f"s{step}", "x" * self.dice.choice([100, 4000]))
        if move == "say":
            blocks.append({"type": "text", "text": self._text(step)} | _citing_last_document(request))
        elif move == "search":
            blocks += search
        elif move == "search and call":
            blocks.append(search[0])
            self._unfinished = [search[1]]
        elif move == "program":
            if not self._program:
                self._program = f"p{step}"
                blocks.append({"type": "server_tool_use", "id": self._program, "name": "code", "input": {}})
                ended = {"type": "code_execution_tool_result", "tool_use_id": self._program}
                self._unfinished = [ended | {"content": {"stdout": self._text(step)}}]
            call["caller"] = {"type": "code_execution_20260120", "tool_id": self._program}
            self._needed.append(result["content"])
        if move in ("say", "search"):
            self.history.append({"role": "assistant", "content": blocks})
            self._ask(step)
        else:
            self.history += [{"role": "assistant", "content": [*blocks, call]}, user([result])]


def _citing_last_document(request):
    titles = []
    for message in request["messages"]:
        titles += [block["title"] for block in blocks_of(message) if block["type"] == "document"]
    if not titles:
        return {}
    place = {"type": "char_location", "document_index": len(titles) - 1, "document_title": titles[-1]}
    return {"citations": [place]}
