"""Approval processes: our own export, RuoYi's replies, BPMN definitions and attachments."""
