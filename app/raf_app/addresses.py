"""The addresses that only this machine can reach. Listening on any other needs a secret."""

LOOPBACK = ("127.0.0.1", "localhost", "::1")
