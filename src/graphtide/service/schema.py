"""What requests may hold and what replies do hold. The OpenAPI description is made from these."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Strict, Tag, ValidationError

from graphtide._core.errors import shown
from graphtide.service.replies import Refusal

_Id = Annotated[str, Strict(), Field(min_length=1)] | Annotated[int, Strict()]
_Weight = Annotated[float, Strict(), Field(ge=0, allow_inf_nan=False)]


def _shape(edge: object) -> str | None:
    return {2: "plain", 3: "weighted"}.get(len(edge)) if isinstance(edge, list) else None


_Edge = Annotated[
    Annotated[tuple[_Id, _Id], Tag("plain")] | Annotated[tuple[_Id, _Id, _Weight], Tag("weighted")],
    Discriminator(_shape),
]
_EXAMPLE: dict[str, Any] = {"edges": [["x", "a"], ["x", "b", 2.0]]}


class Edges(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    edges: list[_Edge] = Field(
        fail_fast=True, description="Each is [source, target] or [source, target, weight]."
    )


class PredictRequest(Edges):
    joint: Annotated[bool, Strict()] = Field(
        False, description="Let newcomers that share a known neighbour affect each other."
    )


class AddRequest(Edges):
    revise: Annotated[bool, Strict()] = Field(
        False, description="Infer again the inferred nodes that these edges name."
    )


_ID_RULE = "an id must be text that is not empty, or an integer"
_RULES = {
    "edges": [
        "it must be a list of edges",
        "an edge must be [source, target] or [source, target, weight]",
    ],
    "body": ['it must be an object such as {"edges": [["x", "a"]]}'],
}


def _spelled(value: object) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else shown(value)


def explain(error: ValidationError) -> Refusal:
    """Return the first fault of a request's body, with the field that has it."""
    fault = error.errors(include_url=False)[0]
    if fault["type"] == "json_invalid":
        return Refusal(400, f"The body is not valid JSON: {fault['ctx']['error']}.", "body")
    name, *inner = fault["loc"] or ["body"]
    if fault["type"] == "extra_forbidden":
        return Refusal(422, f"{shown(name)} is not a field of this request.", str(name)[:60])
    places = [place for place in inner if isinstance(place, int)]
    field = f"{name}{''.join(f'[{place}]' for place in places)}"
    if len(places) == 2:
        rule = "a weight must be a finite number, 0 or more" if places[1] == 2 else _ID_RULE
    else:
        rule = _RULES.get(str(name), ["it must be true or false"])[len(places)]
    found = "missing" if fault["type"] == "missing" else _spelled(fault["input"])
    return Refusal(422, f"{field} is {found}; {rule}.", field)


class Stamp(BaseModel):
    space: int = Field(
        description="Rises with each refresh. Only vectors of one space belong together.",
        examples=[1],
    )
    version: int = Field(description="Rises with each change to the store.", examples=[41])


class Node(BaseModel):
    id: str = Field(examples=["x"])
    vector: list[float] = Field(examples=[[0.12, -0.4]])
    confidence: float = Field(ge=0, le=1, description="1 unless inferred.", examples=[0.83])
    cluster: int = Field(-1, description="Only if the store has clusters.", examples=[3])


class Placed(Stamp):
    nodes: list[Node]
    unplaced: list[str] = Field(description="Newcomers with no path to a known node.")


class StoredNode(Node):
    inferred: bool


class Stored(Stamp):
    nodes: list[StoredNode]


class Match(BaseModel):
    id: str = Field(examples=["b"])
    cosine: float = Field(examples=[0.91])


class Similar(Stamp):
    nodes: list[Match]


class Limits(BaseModel):
    max_body: int
    max_edges: int
    max_queue: int


class Info(Stamp):
    """Also holds the other fields of `graphtide info --json`."""

    model_config = ConfigDict(extra="allow")

    nodes: int
    edges: int
    dimensions: int
    inferred: int
    refresh_advised: bool
    read_only: bool
    limits: Limits


class Health(BaseModel):
    status: str = Field(examples=["ok"])


class Problem(BaseModel):
    error: str = Field(description="The cause and the remedy.")
    field: str | None = Field(description="The part of the request at fault.", examples=["id"])
