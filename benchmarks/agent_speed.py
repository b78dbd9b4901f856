"""The CPU time of the agent mode's builds on a long history: the first, and each one after a further step."""

import time

from common import report

from ctxmode import ContextManager

STEPS = 2000
TIMED_STEPS = 20
LINES_A_FILE = 100


def step(number):
    lines = (f"{n:>6}\ttotal_{number} = add(price, {n} * tax_rate)" for n in range(1, LINES_A_FILE))
    call = {"type": "tool_use", "id": f"c{number}", "name": "Read", "input": {"file_path": f"f{number}.py"}}
    result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "\n".join(lines)}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def build_ms(chat):
    start = time.process_time()
    chat.build(format="anthropic")
    return 1000 * (time.process_time() - start)


def main():
    chat = ContextManager(max_context_len=10**8, mode="agent")
    chat.add_message("user", "Look around.")
    for number in range(STEPS):
        chat.add_messages(step(number))
    first = build_ms(chat)
    later = 0
    for number in range(STEPS, STEPS + TIMED_STEPS):
        chat.add_messages(step(number))
        later += build_ms(chat)
    report({"messages": len(chat), "first_build_ms": first, "next_build_ms": later / TIMED_STEPS})


if __name__ == "__main__":
    main()
