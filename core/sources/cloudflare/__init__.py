"""Cloudflare Agents: the frames of a chat agent's WebSocket, and its stored history."""
