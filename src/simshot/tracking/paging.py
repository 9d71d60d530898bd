"""MLflow answers every search a page at a time."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mlflow.store.entities import PagedList

Item = TypeVar("Item")


def every(search: Callable[..., PagedList[Item]], *arguments: Any, **options: Any) -> Iterator[Item]:
    """All that one of the client's `search_` methods finds."""
    token = None
    while True:
        page = search(*arguments, page_token=token, **options)
        yield from page
        if not (token := page.token):
            return
