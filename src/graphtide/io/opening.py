"""From a path to its content and format, and from those to a table."""

from dataclasses import replace

from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError
from graphtide.io import formats
from graphtide.io.options import ReadOptions
from graphtide.io.source import Source, open_source
from graphtide.io.table import Table
from graphtide.io.tables.delimited import read_delimited
from graphtide.io.tables.headers import Kind
from graphtide.io.tables.json import read_json
from graphtide.io.text import as_utf8, check_lines
from graphtide.io.vectors import word2vec


def open_file(path: PathLike, options: ReadOptions) -> tuple[Source, str | None]:
    """Return a file's content, as UTF-8 if text, and its format (None for rows of cells)."""
    source = open_source(path)
    name = formats.binary_format(source, options.format)
    if name is None and word2vec.recognise(source.data, source.suffix) == "word2vec-binary":
        name = None if source.suffix == ".glove" else "word2vec-binary"
    if name in ("xlsx", "parquet", "npy", "npz", "word2vec-binary", "graphml", "gexf"):
        return source, name
    if name is None and formats.text_format(source) in ("graphml", "gexf"):
        return source, "graphml"  # XML names its own encoding.
    words = not name and (
        word2vec.recognise(source.data, "") or word2vec.looks_like_glove(source.data)
    )
    if (words or name in formats.WORD_FORMATS) and options.encoding is None:
        source = word2vec.with_cut_ids_escaped(source)
    source = as_utf8(source, options.encoding)
    name = name or formats.text_format(source)
    if name not in ("graphml", "gexf", "gml", "jsonl"):
        check_lines(source)
    return source, name


def read_table(source: Source, name: str | None, options: ReadOptions, kind: Kind) -> Table:
    if name not in formats.TABLE_FORMATS:
        holds = "a graph" if name in formats.GRAPH_FORMATS else "vectors"
        raise InputError(f"{source.name} holds {holds} ({name}), but {kind} are needed here.")
    if name == "xlsx":
        from graphtide.io.tables.excel import read_workbook

        return read_workbook(source, options, kind)
    if name == "parquet":
        from graphtide.io.tables.parquet import read_parquet

        return read_parquet(source)
    if name == "jsonl":
        return read_json(source, kind)
    if name == "tsv" and options.delimiter is None:
        options = replace(options, delimiter="\t")
    source = replace(source, suffix=".csv") if name == "csv" else source
    return read_delimited(source, options, kind)
