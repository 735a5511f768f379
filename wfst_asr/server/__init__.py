"""The server: Vosk's WebSocket protocol, Wyoming, HTTP and the workbench."""
