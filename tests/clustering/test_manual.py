import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/clustering.md"


def test_each_block_of_the_manual_runs_alone():
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    first, refit, diffusion = results = {}, {}, {}
    for code, names in zip(blocks, results, strict=True):
        exec(code, names)
    assert first["clusters"].n_clusters_ == 2
    assert (refit["later"].labels_[:500] == refit["earlier"].labels_).all()
    assert diffusion["mapping"].embedding_.shape == (500, 2)
