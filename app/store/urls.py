"""URLs as they may be shown."""


def without_secrets(url: str) -> str:
    """Drops the user, the password and the query, even where they weren't escaped.

    >>> without_secrets("rediss://app:p@ss/w?rd@cache:6380/0?password=secret")
    'rediss://cache:6380/0'
    >>> without_secrets("redis://cache/0?password=se@cret")
    'redis://...'
    """
    scheme, separator, rest = url.partition("://")
    credentials, _, address = rest.rpartition("@")
    if not separator or "=" in credentials.partition("?")[2]:
        return f"{scheme}://..." if separator else "..."
    return f"{scheme}://{address.partition('?')[0]}"
