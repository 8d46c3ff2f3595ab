"""Telling which task, method and episodes a result came from."""
