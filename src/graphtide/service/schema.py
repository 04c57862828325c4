"""What replies hold, for the OpenAPI description."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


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


class Added(Placed):
    edges: int = Field(description="How many were new or became heavier.", examples=[2])
    edges_between_known: int = Field(description="Those between nodes that had a vector.")
    repeated: bool = Field(description="Whether the store had had this batch before.")


class Recommendation(BaseModel):
    id: str = Field(examples=["x"])
    rank: int = Field(description="From 1.", examples=[1])
    candidate: str = Field(examples=["b"])
    score: float = Field(description="About the chance of being the next link.", examples=[0.04])
    via: list[str] = Field([], description="With explain: up to three neighbours, strongest first.")


class Recommended(Stamp):
    recommendations: list[Recommendation]


class StoredNode(Node):
    inferred: bool


class Stored(Stamp):
    nodes: list[StoredNode]


class Changes(Stamp):
    bookmark: str = Field(description="To send as `since` next time.")
    removed: list[str]
    nodes: list[StoredNode]


class Match(BaseModel):
    id: str = Field(examples=["b"])
    cosine: float = Field(examples=[0.91])


class Similar(Stamp):
    nodes: list[Match]


class Cluster(BaseModel):
    cluster: int = Field(examples=[3])
    size: int = Field(examples=[120])


class Step(BaseModel):
    version: int = Field(description="That at which the clustering was saved.")
    time: str | float | None = Field(description="That of the latest edge then, if edges have one.")
    cluster: int


class Size(Step):
    size: int
    joined: int
    left: int


class Event(Step):
    event: Literal["born", "split", "merged", "ended"]
    parents: list[int]


class Clusters(Stamp):
    clusters: list[Cluster] = Field(description="As they are now, with nodes added since.")
    sizes: list[Size]
    events: list[Event]


class Removed(Stamp):
    removed: int = Field(description="How many were still there.", examples=[1])


class Limits(BaseModel):
    max_body: int
    max_edges: int
    max_queue: int
    max_connections: int
    max_wait: int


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
