"""The providers' message formats: one reader for all three, and a writer for each."""

from ctxmode.chat.formats import anthropic, openai, responses

WRITERS = {"openai": openai.write, "responses": responses.write, "anthropic": anthropic.write}
