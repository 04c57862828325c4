"""What replies hold, for the OpenAPI description."""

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


class StoredNode(Node):
    inferred: bool


class Stored(Stamp):
    nodes: list[StoredNode]


class Match(BaseModel):
    id: str = Field(examples=["b"])
    cosine: float = Field(examples=[0.91])


class Similar(Stamp):
    nodes: list[Match]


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
