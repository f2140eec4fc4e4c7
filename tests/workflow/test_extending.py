import re

import yaml


def test_study_of_the_manual_runs_from_its_one_file(fresh):
    page = (fresh.root / "docs/extending.md").read_text()
    path, code, config = re.search(r"# (src/\S+)\n(.*?)```\s+```yaml(.*?)```", page, re.S).groups()
    fresh.copy_project()
    (fresh.root / path).parent.mkdir()
    (fresh.root / path).write_text(code)
    fresh.config |= yaml.safe_load(config)
    fresh.run()
    means = fresh.read_table("centres").query("freedom == 2").groupby("method")["distance"].mean()
    assert means["median"] < means["mean"]
    assert "figures/tails_freedom.png" in fresh.read_published_files()
