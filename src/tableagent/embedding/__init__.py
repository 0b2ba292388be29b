"""The agent inside other applications: as a tool, as a chat graph, and over MCP."""
