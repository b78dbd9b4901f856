"""Clients for summaries, classifiers, images and embeddings."""
