"""The cost of one subject, for a cell and for the command."""

from dataclasses import replace
from operator import attrgetter

from amibench.cost.figures import TURNS
from amibench.cost.run import measure
from amibench.model import Settings, Subject
from amibench.model.catalog import store_of
from amibench.model.errors import BadInput, choose
from amibench.model.findings import KILLS, RACES, Cost
from amibench.model.text import printable
from amibench.notebook.own_code import as_files, plainly_labelled
from amibench.report.cost_chart import CAVEAT, in_words
from amibench.report.progress import bars
from amibench.sweep.params.plan import one_subject, take_settings
from amibench.sweep.params.subjects import label

# A subject's *twin* is what its cost is compared with. These options of the bundled stores choose the work
# and not its protection, so the twin keeps them.
WORK = ("workload", "api", "records", "graph", "scenario", "resume", "manager", "provider")


class CostResult(Cost):
    """A subject's cost, with the keys of cost.jsonl as attributes."""

    def __repr__(self) -> str:
        """Describe the cost in words."""
        return f"{in_words(self)}\n{CAVEAT}"


def cost(store: str, *, kills: int = KILLS, races: int = RACES, **params: object) -> CostResult:
    """Time and size a disposable store, kill its writer `kills` times, and race two writers `races` times.

    `params` are as for `trial`. `against` is a store's name, or a subject's keys as a dict.
    """
    if not all(type(tries) is int and tries >= 0 for tries in (kills, races)):
        raise BadInput(f"`kills` and `races` are whole numbers from 0, not {kills!r} and {races!r}")
    given = take_settings(params)
    against = params.pop("against") if isinstance(params.get("against"), dict) else None
    settings, subject = one_subject(given, as_files({"store": store, **params}))
    if against is None and subject.against:
        against = {"store": subject.against}
    if isinstance(against, dict):
        _, twin = one_subject(given, as_files(against))
    else:
        twin = find_twin(subject, [subject])
    subject, twin = map(plainly_labelled, (subject, twin))
    return CostResult(**vars(measure_cost(subject, twin, settings, kills, races)))


def measure_cost(subject: Subject, twin: Subject, settings: Settings, kills: int, races: int) -> Cost:
    """Measure a subject in turns with its twin, and show the progress."""
    found = Cost(subject=subject.label, store=subject.store, options=subject.options, against=twin.label)
    with bars() as bar:
        task = bar.add_task(printable(subject.label), total=TURNS + kills + races)
        tries = {"killed": kills, "two_writers": races}
        measure(found, subject, twin, settings, tries, lambda: bar.advance(task))
    return found


def find_twin(subject: Subject, listed: list[Subject]) -> Subject:
    """Return the subject that `against` names, or else its own store at the defaults, on the same work."""
    if subject.against:
        named = {other.label: other for other in listed}
        return named.get(subject.against) or named[choose("subject in `against`", subject.against, named)]
    store = store_of(subject)
    options = store.defaults | {
        key: subject.options[key] for key in WORK if store.bundled and key in subject.options
    }
    if options == subject.options:
        return subject
    twin = replace(subject, options=options, label=label(store, options))
    same = attrgetter("store", "options", "packages", "lock", "python", "env")
    return next((other for other in listed if same(other) == same(twin)), twin)
