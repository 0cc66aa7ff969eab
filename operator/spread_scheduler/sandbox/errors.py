"""The sandbox's one error."""


class SandboxError(Exception):
    """The sandbox could not do what was asked; the text says why."""
