"""Handles ids that name a place in a document, such as its page: `terms.pdf#page=3&section=Fees`."""

import re

KINDS = "page|slide|sheet|section|chapter"
PLACE = re.compile(rf"[#&]({KINDS})=([^&]*)")


def comparable(labels: set[str], retrieved: set[str]) -> dict[str, str]:
    """Map ids to shorter ones, dropping each key such as `page` that only the labels or only the retrieved ids use."""
    label_kinds, run_kinds = ({kind for name in ids for kind, _ in PLACE.findall(name)} for ids in (labels, retrieved))
    shorter = {}
    for name in filter(PLACE.search, labels | retrieved if label_kinds != run_kinds else ()):
        kept = "&".join(f"{kind}={value}" for kind, value in PLACE.findall(name) if kind in label_kinds & run_kinds)
        shorter[name] = f"{name.partition('#')[0]}#{kept}".removesuffix("#")
    return shorter
