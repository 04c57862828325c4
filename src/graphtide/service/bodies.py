"""What the body of a request may hold, and the message for one that holds something else."""

import json
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Strict,
    Tag,
    ValidationError,
    with_config,
)
from pydantic.json_schema import models_json_schema
from typing_extensions import TypedDict  # Pydantic refuses that of `typing` before Python 3.12.

from graphtide._core.errors import InputError, shown
from graphtide.data.embedding import UnknownIdError
from graphtide.service.replies import Refusal

MOST_IDS = 10_000
MOST_LISTED = 1000  # In one search or list.
_CHECKED_BY_STORE = {"edges", "features", "batch_id", "among", "relation", "vector", "before"}
_REFERENCE = "#/components/schemas/{model}"

_Text = Annotated[str, Strict(), Field(min_length=1)]
_Id = _Text | Annotated[int, Strict()]
_Number = Annotated[float, Strict(), Field(allow_inf_nan=False)]
_Weight = Annotated[_Number, Field(ge=0)]
_Flag = Annotated[bool, Strict()]
_Count = Annotated[int, Strict(), Field(ge=1, le=MOST_LISTED)]
_Ids = Annotated[list[_Id], Field(fail_fast=True, max_length=MOST_IDS)]
_Among = Annotated[
    str | Annotated[list[_Id], Field(fail_fast=True)] | None,
    Field(description="Only ids that start with this, or that are in this list."),
]


@with_config(ConfigDict(extra="forbid"))
class EdgeObject(TypedDict):
    source: _Id
    target: _Id
    weight: NotRequired[_Weight | None]
    time: NotRequired[_Number | _Text | None]
    relation: NotRequired[_Id | None]


def _shape(edge: object) -> str | None:
    if isinstance(edge, list):
        return {2: "plain", 3: "weighted"}.get(len(edge))
    return "object" if isinstance(edge, dict) else None


_Edge = Annotated[
    Annotated[tuple[_Id, _Id], Tag("plain")]
    | Annotated[tuple[_Id, _Id, _Weight], Tag("weighted")]
    | Annotated[EdgeObject, Tag("object")],
    Discriminator(_shape),
]


def _alike(edges: list[Any]) -> list[Any]:
    """Return tuples only, or objects with the same keys, as the store takes them."""
    if all(isinstance(edge, tuple) for edge in edges):
        return edges
    keys = EdgeObject.__annotations__
    rows = [e if isinstance(e, dict) else dict(zip(keys, e, strict=False)) for e in edges]
    used = [key for key in keys if any(row.get(key) is not None for row in rows)]
    return [{key: row.get(key) for key in used} for row in rows]


_Edges = Annotated[
    list[_Edge],
    Field(
        fail_fast=True,
        description="Each is [source, target], [source, target, weight] or an object.",
    ),
    AfterValidator(_alike),
]
_Features = Annotated[
    dict[str, Any] | None,
    Field(description="By id: an object of columns, a list of numbers or a text, as at the fit."),
]


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def one_of(self, *names: str, both: bool = False) -> None:
        """Refuse a body that has none of two fields or, unless ``both``, has both."""
        given = [name for name in names if getattr(self, name) is not None]
        if not given:
            raise Refusal(422, f"{names[0]} is missing; give {' or '.join(names)}.", names[0])
        if len(given) > 1 and not both:
            raise Refusal(422, f"Give {' or '.join(names)}, but not both.", names[1])

    def suspect(self, error: InputError) -> str:
        """Return the field for which the store refused this request, or "body" if unsure."""
        suspects = {"id", "ids"} if isinstance(error, UnknownIdError) else _CHECKED_BY_STORE
        given = suspects & self.model_fields_set
        return given.pop() if len(given) == 1 else "body"


class Batch(Body):
    model_config = _example(edges=[["x", "a"], ["x", "b", 2.0]])

    edges: _Edges | None = None
    features: _Features = None

    def model_post_init(self, _: Any) -> None:
        self.one_of("edges", "features", both=True)


class Predict(Batch):
    joint: _Flag = Field(
        False, description="Let newcomers that share a known neighbour affect each other."
    )


class Add(Batch):
    revise: _Flag = Field(
        False, description="Infer again the inferred nodes that these edges name."
    )
    batch_id: _Text | None = Field(
        None, description="Tells a retry from a new batch with the same content."
    )


class Recommend(Body):
    model_config = _example(ids=["x"], edges=[["x", "a"]], k=3)

    ids: _Ids = Field(description="Known nodes, or newcomers that edges or features describe.")
    k: _Count = 10
    edges: _Edges | None = None
    features: _Features = None
    among: _Among = None
    relation: _Id | None = Field(None, description="The kind of edge to recommend.")
    direction: Literal["out", "in"] = "out"
    explain: _Flag = Field(False, description="Name the neighbours that lead to each candidate.")

    def model_post_init(self, _: Any) -> None:
        if (rows := len(self.ids) * self.k) > (limit := MOST_IDS * (1 if self.explain else 10)):
            message = f"That is {rows:,} candidates, over the limit of {limit:,}; ask for fewer."
            raise Refusal(413, message, "ids")


class Nodes(Body):
    model_config = _example(ids=["a", "b"])

    ids: _Ids


class Search(Body):
    model_config = _example(id="a", k=3)

    vector: Annotated[list[_Number], Field(fail_fast=True)] | None = None
    id: _Id | None = None
    k: _Count = 10
    among: _Among = None
    exclude_neighbors: _Flag = False

    def model_post_init(self, _: Any) -> None:
        self.one_of("vector", "id")


class Unlink(Body):
    model_config = _example(edges=[["a", "b"]])

    edges: _Edges | None = None
    before: _Number | _Text | None = Field(
        None, description="Remove the edges last seen before this time, given as the fit's were."
    )

    def model_post_init(self, _: Any) -> None:
        self.one_of("edges", "before")


B = TypeVar("B", bound=Body)


def reference(kind: type[Body]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=kind.__name__)}


def definitions() -> dict[str, Any]:
    """Return the schemas that `reference` refers to."""
    kinds = Predict, Add, Recommend, Nodes, Search, Unlink
    schemas = models_json_schema([(kind, "validation") for kind in kinds], ref_template=_REFERENCE)
    return dict(schemas[1]["$defs"])


def parse(kind: type[B], body: bytes, max_edges: int) -> B:
    try:
        request = kind.model_validate_json(body)
    except ValidationError as error:
        raise _first_fault(error) from None
    for name in ("edges", "features"):
        if (count := len(getattr(request, name, None) or ())) > max_edges:
            message = f"There are {count:,} {name}, over the limit of {max_edges:,}; send fewer."
            raise Refusal(413, message, name)
    return request


_ID = "an id must be text that is not empty, or an integer"
_WEIGHT = "a weight must be a finite number, 0 or more"
_TIME = "a time must be a number or an ISO 8601 date"
_RELATION = "a relation must be text that is not empty, or an integer"
# What each part of a body must be. [] stands for any place in a list. Other parts are flags.
_RULES = {
    "body": 'it must be an object such as {"edges": [["x", "a"]]}',
    "edges": "it must be a list of edges",
    "edges[]": "an edge must be [source, target], [source, target, weight] or an object",
    **dict.fromkeys(["edges[][0]", "edges[][1]", "edges[].source", "edges[].target"], _ID),
    **dict.fromkeys(["id", "ids[]"], _ID),
    **dict.fromkeys(["edges[][2]", "edges[].weight"], _WEIGHT),
    **dict.fromkeys(["edges[].time", "before"], _TIME),
    **dict.fromkeys(["edges[].relation", "relation"], _RELATION),
    **dict.fromkeys(["vector", "vector[]"], "a vector must be a list of finite numbers"),
    "ids": "it must be a list of ids",
    "k": f"it must be a whole number from 1 to {MOST_LISTED:,}",
    "among": "it must be a prefix or a list of ids",
    "features": 'it must be an object by id, such as {"x": {"title": "Red mug"}}',
    "batch_id": "it must be text that is not empty",
    "direction": 'it must be "out" or "in"',
}


def _first_fault(error: ValidationError) -> Refusal:
    fault = error.errors(include_url=False)[0]
    if fault["type"] == "json_invalid":
        return Refusal(400, f"The body is not valid JSON: {fault['ctx']['error']}.", "body")
    name, *inner = fault["loc"] or ["body"]
    if fault["type"] == "extra_forbidden":
        extra = str(fault["loc"][-1])
        holder, prefix = ("an edge", f"edges[{inner[0]}].") if inner else ("this request", "")
        return Refusal(422, f"{shown(extra)} is not a field of {holder}.", prefix + extra[:60])
    if fault["type"] == "too_long":
        return Refusal(413, f"There are over {MOST_IDS:,} ids; send fewer.", "ids")
    # Pydantic's path also names the members of unions, which the client knows nothing of.
    steps = [
        f"[{place}]" if isinstance(place, int) else f".{place}"
        for place in inner
        if isinstance(place, int) or place in EdgeObject.__annotations__
    ]
    field = "".join([str(name), *steps])
    rule = _RULES.get("".join([str(name), "[]" * bool(steps), *steps[1:]]))
    value = fault["input"]
    found = json.dumps(value) if value is None or isinstance(value, bool) else shown(value)
    found = "missing" if fault["type"] == "missing" else found
    return Refusal(422, f"{field} is {found}; {rule or 'it must be true or false'}.", field)
