"""The baseline of service.py: FastAPI, pydantic and async redis-py, with no authentication."""

import hmac
import os
from typing import Any

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel
from redis.asyncio import Redis

KEY = b"benchmark"
app = FastAPI()
redis = Redis(port=int(os.environ.get("REDIS_PORT", 0)), host="127.0.0.1")


class Entity(BaseModel):
    type: str
    data: Any
    source: str
    timestamp: int
    version: int


class Envelope(BaseModel):
    id: str
    parent_id: str | None
    entities: list[Entity]
    ttl_ms: int
    signature: str


@app.get("/v1/contexts/{id}")
async def read(id: str) -> Envelope:
    stored = await redis.get(id)
    if stored is None or not hmac.compare_digest(stored[:32], hmac.digest(KEY, stored[32:], "sha256")):
        raise HTTPException(404)
    return Envelope.model_validate_json(stored[32:])
