"""MkDocs hooks: the README is the first page, and the files that pages link to become pages too."""

import posixpath
import re
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, InclusionLevel

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")  # the path of a link to a file


def on_files(files: Any, config: Any) -> None:
    index = (ROOT / "README.md").read_text("utf-8")
    index = LINK.sub(lambda path: posixpath.relpath(path[0], "docs"), index)
    index = index.replace('src="docs/', 'src="')
    index = re.sub(r'height="(\d+)"', r'style="height: \1px"', index)  # the theme resets heights
    files.append(File.generated(config, "index.md", content=index))

    linked = {
        _target(page, path)
        for page in files.documentation_pages()
        for path in LINK.findall(page.content_string)
    }
    for path in linked:
        if not path.startswith("docs/") and (ROOT / path).exists():  # MkDocs reports the others
            page = {"content": _source_page(path), "inclusion": InclusionLevel.NOT_IN_NAV}
            files.append(File.generated(config, _source_uri(path), **page))

    files.remove(files.get_file_from_path("search/main.js"))
    for uri, name in (("search/main.js", "search.js"), ("site.css", "site.css")):
        files.append(File.generated(config, uri, abs_src_path=str(HERE / name)))


def on_page_markdown(markdown: str, page: Any, **others: Any) -> str:
    def within_site(link: re.Match[str]) -> str:
        path = _target(page.file, link[0])
        if path.startswith("docs/"):
            return link[0]
        return posixpath.relpath(_source_uri(path), posixpath.dirname(page.file.src_uri) or ".")

    if page.file.src_uri.startswith("source/"):
        return markdown
    return LINK.sub(within_site, markdown)


def on_page_content(html: str, **others: Any) -> str:
    """Each cell gets its column's heading, which a phone shows beside it."""
    soup = BeautifulSoup(html, "html.parser")
    for table in soup.find_all("table"):
        headings = [cell.get_text().strip() for cell in table.select("thead th")]
        for row in table.find_all("tr"):
            for cell, heading in zip(row.find_all("td"), headings, strict=False):
                cell["data-label"] = heading
    return str(soup)


@event_priority(-100)  # after the search plugin has written its index
def on_post_build(config: Any) -> None:
    """A page that is opened from a folder may load a script, but may not fetch a file."""
    folder = Path(config.site_dir, "search")
    index = (folder / "search_index.json").read_text("utf-8")
    (folder / "index.js").write_text(f"searchIn({index}.docs);", "utf-8")


def _target(page: File, link: str) -> str:
    """Its path in the repository."""
    return posixpath.normpath(posixpath.join("docs", posixpath.dirname(page.src_uri), link))


def _source_uri(path: str) -> str:
    return f"source/{path.lstrip('.').removesuffix('.md')}.md"


def _source_page(path: str) -> str:
    source = ROOT / path
    if source.suffix == ".md":
        return LINK.sub(
            lambda link: posixpath.relpath(link[0], "docs/source"), source.read_text("utf-8")
        )
    if source.is_dir():
        text = "\n".join(sorted(each.name for each in source.iterdir() if each.is_file()))
    else:
        text = source.read_text("utf-8")
    return f"# `{path}`\n\n`````text\n{text}\n`````"
