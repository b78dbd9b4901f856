"""What outlasts an agent's context: its journal and brief, memories, and the ledger of tokens saved."""
