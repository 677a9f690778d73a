"""Judge a shell command before it runs. These names are the whole public interface; see docs/library.md."""

__all__ = ["Decision", "Finding", "Guard", "PolicyError", "check"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cmdguard._library import Decision, Finding, Guard, PolicyError, check
else:

    def __getattr__(name):
        """The hook imports this package too, and must not pay for the library."""
        if name not in __all__:
            raise AttributeError(f"module 'cmdguard' has no attribute {name!r}")
        from cmdguard import _library

        return getattr(_library, name)

    def __dir__():
        return __all__
