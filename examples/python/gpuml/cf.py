"""Item-based collaborative filtering."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import Array, Doubles, executor
from ._files import from_bytes, to_bytes
from ._parameters import choice, flag, number, whole

__all__ = ["ItemKNN"]

_SIMILARITIES = ("cosine", "corated_cosine", "adjusted_cosine", "pearson", "jaccard", "bm25")

Id = int | str
Lists = tuple[NDArray[Any], NDArray[np.float32]]


class _Ids:
    """gpuml's ids are texts. These are all whole numbers or all texts, as the first ones were."""

    def __init__(self, name: str, example: object) -> None:
        self.name = name
        self.are_texts = isinstance(example, str)

    def texts(self, ids: Iterable[Any]) -> list[str]:
        listed = ids.tolist() if hasattr(ids, "tolist") else list(ids)
        for kind in set(map(type, listed)):
            if kind is bool or not issubclass(kind, str if self.are_texts else Integral):
                wanted = "texts" if self.are_texts else "whole numbers"
                raise TypeError(f"{self.name} ids must all be {wanted}, not {kind.__name__}")
        return list(map(str, listed))

    def values(self, texts: list[str]) -> NDArray[Any]:
        if self.are_texts:
            return np.array(texts, dtype=object)
        numbers = list(map(int, texts))
        # Beside a negative number, NumPy would round a 64-bit hash to a float.
        return np.array(numbers, dtype=np.int64 if all(abs(n) < 2**63 for n in numbers) else object)


class _Model:
    """It never changes, and pickles as a model file."""

    def __init__(self, engine: _native.Recommender, users: _Ids, items: _Ids) -> None:
        self.engine, self.users, self.items = engine, users, items

    @functools.cached_property
    def padded_items(self) -> NDArray[Any]:
        """Place -1 stands for no item."""
        padded = self.items.values([*self.engine.items(), "-1"])
        padded[-1] = None if self.items.are_texts else -1
        return padded

    def __getstate__(self) -> tuple[bytes, _Ids, _Ids]:
        return to_bytes(self.engine.save), self.users, self.items

    def __setstate__(self, state: tuple[bytes, _Ids, _Ids]) -> None:
        content, self.users, self.items = state
        self.engine = from_bytes(functools.partial(_native.Recommender.load, executor()), content)


def _numbered(column: Array) -> tuple[Array, NDArray[np.int32]]:
    """A column's distinct ids, and each row's place among them."""
    if hasattr(column, "factorize"):
        places, ids = column.factorize()
    else:
        ids, places = np.unique(column, return_inverse=True)
    if (places < 0).any():
        raise ValueError(f"row {places.argmin()} (counting from 0) has no id in column {column.name!r}")
    return ids, places.astype(np.int32)


def _events(
    users: _Ids, items: _Ids, columns: tuple[Array, Array], ratings: Array = None, times: Array = ()
) -> _native.Events:
    (user_ids, user_places), (item_ids, item_places) = map(_numbered, columns)
    values = np.ones(len(user_places)) if ratings is None else ratings
    return _native.Events(
        users.texts(user_ids),
        user_places,
        items.texts(item_ids),
        item_places,
        np.ascontiguousarray(values, np.float32),
        np.ascontiguousarray(times, np.float64),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class ItemKNN(BaseEstimator):
    """Recommends the items that are most like those a user has rated.

    Events are a SciPy matrix with a row for each user and a column for each item, or a pandas frame with the
    columns that `user`, `item`, `rating` and `time` name. With `rating=None` each counts as 1. Times, which
    only a `half_life` in days needs, are dates or seconds since 1970. Ids are whole numbers or texts.

    `ranking="learned"` makes the best top-N lists, and `list_size` then defaults to 128 and not 75. The
    manual's page on recommending gives the formulas behind the other parameters.
    """

    similarity: str = "cosine"
    list_size: int | None = None
    shrink: float = 5.0
    min_support: int = 1
    neighbours: int = 30
    centring: Literal["none", "item_mean", "biases"] = "biases"
    bias_damping: float = 5.0
    damping: float = 0.5
    ranking: Literal["sum", "prediction", "learned"] = "sum"
    implicit: bool = False
    half_life: float = 0.0
    repeats: bool = False
    user: str = "user"
    item: str = "item"
    rating: str | None = "rating"
    time: str = "time"

    def fit(self, X: Array, y: None = None) -> Self:
        """Finds each item's neighbours. When a pair repeats the last wins, or with `implicit` they add up."""
        usual_size = 128 if self.ranking == "learned" else 75
        settings = _native.Settings(
            usual_size if self.list_size is None else whole("list_size", self.list_size, 0),
            number("shrink", self.shrink),
            whole("min_support", self.min_support, 1),
            whole("neighbours", self.neighbours, 0),
            choice("centring", self.centring, ("none", "item_mean", "biases")),
            number("bias_damping", self.bias_damping),
            number("damping", self.damping),
            choice("ranking", self.ranking, ("sum", "prediction", "learned")),
            flag("implicit", self.implicit),
            number("half_life", self.half_life),
            flag("repeats", self.repeats),
        )
        similarity = choice("similarity", self.similarity, _SIMILARITIES)
        pairs, ratings, times = self._columns(X)
        users, items = (
            _Ids(name, next(iter(ids), 0)) for name, ids in zip(("user", "item"), pairs, strict=True)
        )
        engine = _native.Recommender.build(
            executor(), _events(users, items, pairs, ratings, times), similarity, settings
        )
        self._model = _Model(engine, users, items)
        return self

    def update(
        self,
        X: Array = None,
        *,
        remove: Array = None,
        remove_users: Iterable[Id] = (),
        remove_items: Iterable[Id] = (),
    ) -> Self:
        """Removes pairs, users and items, and then adds the events `X`. It gives what `fit` would.

        It finds only the lists that can have changed. Other threads get the old model until it is done.
        """
        model = self._fitted()
        added = _native.Events() if X is None else _events(model.users, model.items, *self._columns(X))
        removed = (
            _native.Events() if remove is None else _events(model.users, model.items, self._pairs(remove))
        )
        engine = model.engine.updated(
            added, removed, model.users.texts(_listed(remove_users)), model.items.texts(_listed(remove_items))
        )
        self._model = _Model(engine, model.users, model.items)
        return self

    def recommend(
        self,
        users: Id | Iterable[Id],
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] = (),
    ) -> Lists:
        """Each user's `n` best unrated items, and their scores. An unknown user gets the most popular.

        For several users both have a row each, and a short list ends in NaN scores, with items of -1 or None.
        Only items in `allow`, if it is given, and not in `deny` are listed.
        """
        return self._lists(users, False, n, allow, deny)

    def similar_items(
        self,
        items: Id | Iterable[Id],
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] = (),
    ) -> Lists:
        """Each item's nearest neighbours and their similarities, laid out as by `recommend`."""
        return self._lists(items, True, n, allow, deny)

    def predict(self, X: Array, items: Iterable[Id] | None = None) -> Doubles:
        """Rates a frame's pairs, or the users `X` with as many `items`. Unknown ids get the baseline."""
        model = self._fitted()
        pairs = self._pairs(X) if items is None else (_as_column(X), _as_column(items))
        return model.engine.predict(_events(model.users, model.items, pairs))

    @property
    def users_(self) -> NDArray[Any]:
        """The ids that have ratings, in order."""
        model = self._fitted()
        return model.users.values(model.engine.users())

    @property
    def items_(self) -> NDArray[Any]:
        """The same for items."""
        return self._fitted().padded_items[:-1].copy()

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _fitted(self) -> _Model:
        check_is_fitted(self)
        return self._model

    def _lists(
        self, ids: Id | Iterable[Id], similar: bool, n: int, allow: Iterable[Id] | None, deny: Iterable[Id]
    ) -> Lists:
        model = self._fitted()
        texts = (model.items if similar else model.users).texts(_listed(ids))
        allowed = None if allow is None else model.items.texts(_listed(allow))
        places, scores = model.engine.lists(
            texts, similar, whole("n", n, 0), allowed, model.items.texts(_listed(deny))
        )
        if np.isscalar(ids):
            return model.padded_items[places[places >= 0]], scores[places >= 0]
        return model.padded_items[places].reshape(len(texts), n), scores.reshape(len(texts), n)

    def _column(self, frame: Array, parameter: str) -> Array:
        if not hasattr(frame, "columns"):
            raise TypeError(
                f"events must be a SciPy sparse matrix or a data frame, not {type(frame).__name__}"
            )
        if (name := getattr(self, parameter)) not in frame.columns:
            raise ValueError(
                f"the events have no column {name!r}; set {parameter}= to one of {list(frame.columns)}"
            )
        return frame[name]

    def _pairs(self, X: Array) -> tuple[Array, Array]:
        if scipy.sparse.issparse(X):
            entries = X.tocoo()
            return entries.row, entries.col
        return self._column(X, "user"), self._column(X, "item")

    def _columns(self, X: Array) -> tuple[tuple[Array, Array], Array, Array]:
        """The pairs, their ratings and their times."""
        if scipy.sparse.issparse(X):
            entries = X.tocoo()
            return self._pairs(entries), None if self.rating is None else entries.data, ()
        ratings = None if self.rating is None else self._column(X, "rating")
        times: Array = self._column(X, "time") if self.half_life else np.empty(0)
        if times.dtype.kind == "M":
            times = (times.to_numpy(dtype="datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        elif times.dtype.kind not in "iuf":
            raise TypeError(f"column {self.time!r} must hold dates or seconds; see pandas.to_datetime")
        return self._pairs(X), ratings, times


def _as_column(ids: Any) -> Array:
    return ids if getattr(ids, "ndim", 0) == 1 else np.array(_listed(ids), dtype=object)


def _listed(ids: Any) -> list[Any]:
    return [ids] if np.isscalar(ids) else ids.tolist() if hasattr(ids, "tolist") else list(ids)
