"""Fails if a page of a site links to a file of the site that is not there. MkDocs checks only its own pages."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

LOCAL_LINK = re.compile(r'''(?:href|src)="([^"#:?/][^"#:?]*)["#?]''')

if __name__ == "__main__":
    broken = [f"{page}: {link}" for page in Path(sys.argv[1]).rglob("*.html")
              for link in set(LOCAL_LINK.findall(page.read_text("utf-8")))
              if not (page.parent / unquote(link)).exists()]
    sys.exit("\n".join(broken) or 0)
