"""The transcripts that coding agents keep of their own sessions: where they are, and what they say.

for transcript in transcripts.read(transcripts.find(hosts=["codex"])):
    for request in transcript.requests:
        print(request.at, request.usage.context, [call.name for call in request.calls])
"""

from ctxmode.agents.transcripts.files import HOSTS, find, read
from ctxmode.agents.transcripts.model import Call, Request, Transcript, Usage

__all__ = ["HOSTS", "Call", "Request", "Transcript", "Usage", "find", "read"]
