"""What a user should know of a run beside its verdicts."""

from collections import defaultdict
from collections.abc import Iterator

from amibench.model import DRAFTS, Subject
from amibench.model.catalog import store_of
from amibench.model.text import printable
from amibench.sweep.folder import RunFolder
from amibench.sweep.measurement import LAYOUT


def notes_on(folder: RunFolder, subjects: list[Subject]) -> Iterator[str]:
    """Yield lines that show each learnt layout, and that point to a newer draft if there is one."""
    layouts = defaultdict(list)
    for subject in subjects:
        if (file := folder.place(subject) / LAYOUT).is_file() and not store_of(subject).bundled:
            layouts[file.read_text(encoding="utf-8")].append(subject.label)
    for layout, labels in layouts.items():
        yield printable(f"The editor learnt this layout of {', '.join(labels)}; store.toml can correct it:")
        yield from (f"    {printable(line)}" for line in layout.splitlines())
    draft, newest = folder.settings.draft, list(DRAFTS)[-1]
    covered = {*DRAFTS[draft], *folder.settings.edits}
    if added := [edit for edit in DRAFTS[newest] if edit not in covered]:
        yield f"This run follows {draft}. There is a newer draft: `draft: {newest}` adds {', '.join(added)}."
