"""The release number, recorded in every result."""

VERSION = "0.2.0"
