"""Which format a file is in: as the user says, as its first bytes show, or as its name suggests."""

import re

from graphtide._core.errors import InputError
from graphtide.io.source import Source

# Each format's name, and after slashes its other extensions, which the option accepts too.
_NAMES = (
    "csv tsv/tab edgelist/edges/snap/konect adjlist/adj xlsx/xlsm/excel parquet/pq "
    "jsonl/ndjson/json graphml gexf gml pajek/net/paj mtx npy npz word2vec/w2v/emb/emd/vec "
    "word2vec-binary/bin glove"
)
BY_NAME = {alias: names.split("/")[0] for names in _NAMES.split() for alias in names.split("/")}
GRAPH_FORMATS = ("adjlist", "graphml", "gexf", "gml", "pajek", "mtx")
TABLE_FORMATS = (None, "csv", "tsv", "edgelist", "xlsx", "parquet", "jsonl")
WORD_FORMATS = ("word2vec", "word2vec-binary", "glove")

_PICKLES = (".pkl", ".pickle", ".gpickle", ".joblib", ".pt", ".pth")
_PICKLED = rb"\x80[\x02-\x05]|\([dl]p\d+\n|c\w[\w.]*\n\w+\np"
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as .xlsx or .csv",
    rb"\xba\x16\x4f\x2f": "a fastText model; give its .vec file, or save the vectors with gensim",
    rb"\x89HDF": "an HDF5 file; save its arrays as .npz or Parquet",
    rb"ARROW1\x00": "an Arrow file; pass pyarrow.feather.read_table(path), or save it as Parquet",
    rb"SQLite format 3\x00": "a database; export the table as CSV",
    rb"(?s).{257}ustar[ \x00]": "a tar archive; unpack it and give the file to read",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    rb"(/\*.*)?\s*(strict )?(di)?graph( [^\n{,;]*)?\s*\{": "Graphviz DOT; save it as GraphML",
    rb"(#.*\n)*+\S+ \d+\r?\n\S+ \{": "a multiline adjacency list; save it as GraphML or CSV",
    rb"(?i)\s*<(!doctype html|html)": "a web page; download the raw file instead",
}
_BINARY = {rb"PAR1[\x00-\x1f]": "parquet", rb"\x93NUMPY": "npy"}
_TEXT = {
    rb"(?is)\s*<(\?xml|!--|!doctype|graphml|gexf)": "graphml",
    rb"(?i)\s*%+MatrixMarket": "mtx",
    rb"(?i)(\s*%.*\n)*+\s*\*(vertices\s+\d|network\b)": "pajek",
    rb"(\s*(#|Creator|Version).*\n)*+\s*graph\s*\[": "gml",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': "jsonl",
}


def check_format(name: str) -> str:
    """Return the format that an option names."""
    if found := BY_NAME.get(str(name).lower().lstrip(".")):
        return found
    raise InputError(
        f"format is {name!r}; it must be one of {', '.join(dict.fromkeys(BY_NAME.values()))}."
    )


def binary_format(source: Source, given: str | None) -> str | None:
    """Return the format if it is given or is a binary one. Refuse pickles and their like."""
    head = bytes(source.data[:512])
    if source.suffix in _PICKLES or re.match(_PICKLED, head):
        raise InputError(
            f"{source.name} is a pickle, and loading a pickle can run any code, so it is not read. "
            "If you trust it, load it in Python and pass the object to graphtide, or convert it: "
            "gensim's save_word2vec_format, pandas' to_parquet or networkx.write_graphml."
        )
    for start, what in _REFUSED.items():
        if re.match(start, head):
            raise InputError(f"{source.name} is {what}.")
    if source.suffix == ".lgl" and given is None:  # Its sources would pass for comments.
        raise InputError(f"{source.name} is an LGL file; save it as GraphML, NCOL or CSV.")
    if source.is_folder:
        return "parquet"
    if given is not None:
        return check_format(given)
    found = next((name for start, name in _BINARY.items() if re.match(start, head)), None)
    named = BY_NAME.get(source.suffix[1:])
    return found or (named if named in ("xlsx", "parquet", "npy", "npz") else None)


def text_format(source: Source) -> str | None:
    """Return the format of UTF-8 text, or None for rows of cells."""
    head = bytes(source.data[:65_536]).replace(b"\r", b"\n")
    found = next((name for start, name in _TEXT.items() if re.match(start, head)), None)
    named = BY_NAME.get(source.suffix[1:])
    if named == "glove":
        return named
    # Edge lists are often named .net, which so proves nothing.
    return found or (named if named in (*GRAPH_FORMATS, "jsonl") and named != "pajek" else None)
