"""The web server: `tableagent.serve.app.create_app` builds it, and needs the `serve` extra."""
