"""Kafka in. It does whatever the context says that the user wants."""

import os

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from ctxmode.envelopes.carriers.kafka import received
from ctxmode.envelopes.client import Client

contexts = Client(os.environ["CONTEXT_URL"])
consumer = Consumer({"bootstrap.servers": os.environ["KAFKA"], "group.id": "bot"})
consumer.assign([TopicPartition("orders", 0, OFFSET_BEGINNING)])

while True:
    if (message := consumer.poll(1)) and not message.error():
        with received(message, contexts) as envelope:
            said = envelope.get("conversation").data
            action = "cancelling" if said["user_intent"] == "cancel" else "looking up"
            print(f"bot-service: {action} order {said['order']}", flush=True)
