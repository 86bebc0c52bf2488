"""Write the parts of the manual that are generated: the two references, and the diagrams.

Run it after changing a command, a public name or a file in docs/images/sources. MkDocs also loads
this file, for `on_page_markdown`.
"""

import argparse
import dataclasses
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "This page is generated from the code, by `python scripts/manual.py`."


def commands_page() -> Iterator[str]:
    from wormcast.cli import COMMANDS, Parser
    from wormcast.collectives import COLLECTIVES

    def parser_of(command: str, *argv: str) -> argparse.ArgumentParser:
        parser = Parser(f"wormcast {command}")
        import_module(f"wormcast.cli.{command}").add_arguments(parser, argv)
        return parser

    yield "# Commands"
    yield (
        f"{NOTICE} Every command also takes `--json`, which prints one JSON document. The exit"
        " status is 0 if all is well, 1 if a check fails, and 2 for bad input."
    )
    #: The command under which each table of options was first shown.
    shown: dict[str, str] = {}
    for command, purpose in COMMANDS.items():
        parser = parser_of(command)
        operands = (each.metavar or each.dest for each in parser._get_positional_actions())
        yield f"## {command}"
        yield f"`wormcast {' '.join([command, *operands])}`: {purpose}."
        for group in parser._action_groups:
            if _is_of_collective(group) or not (table := _table(group._group_actions)):
                continue
            first = shown.setdefault(table, command)
            title = f"**{group.title[0].upper()}{group.title[1:]}**"
            yield f"{title}: as for [`{first}`](#{first})." if first != command else title
            yield from [table] * (first == command)

    yield "## The options of each collective"
    yield "They follow the collective's name in `plan`, `run` and `compare`."
    own = {
        name: [
            a
            for g in parser_of("plan", "mesh:2x2", name)._action_groups
            if _is_of_collective(g)
            for a in g._group_actions
        ]
        for name in COLLECTIVES
    }
    common = set.intersection(*({action.dest for action in each} for each in own.values()))
    yield "**Every collective**"
    yield _table([action for action in own["poll"] if action.dest in common])
    for name, actions in own.items():
        if table := _table([action for action in actions if action.dest not in common]):
            first = shown.setdefault(table, name)
            yield f"**{name}**: as for `{first}`." if first != name else f"**{name}**\n\n{table}"


def _is_of_collective(group: argparse._ArgumentGroup) -> bool:
    from wormcast.collectives import COLLECTIVES

    return group.title in COLLECTIVES


def _table(actions: list[argparse.Action]) -> str:
    rows = []
    for action in actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            value = action.metavar or action.dest.upper() if action.nargs != 0 else ""
            spelled = f"{', '.join(action.option_strings)} {value}".strip().replace("|", " or ")
            text = (action.help or "") % vars(action)
            rows.append(f"| `{spelled}` | {_escaped(text)} |")
    return "\n".join(["| Argument | Means |", "|---|---|", *rows]) if rows else ""


def _escaped(text: str) -> str:
    return re.sub(r"([|*\[])", r"\\\1", text).replace("<", "&lt;")


def python_page() -> Iterator[str]:
    import wormcast

    yield "# Python reference"
    yield f"{NOTICE} All names are in `wormcast`. [Python](../python.md) shows how to use them."
    public = {name: getattr(wormcast, name) for name in sorted(wormcast.__all__)}
    kinds = {name: _kind(name, value, wormcast.Collective) for name, value in public.items()}
    for kind in ("Functions", "Collectives", "Other classes"):
        yield f"## {kind}"
        for name in (name for name in public if kinds[name] == kind):
            value = public[name]
            yield f"### {name}"
            if kind != "Other classes" or name in _BUILT_BY_USERS:
                yield f"```text\n{name}{_signature(value)}\n```"
            yield _summary(value, whole=True)
            if kind == "Other classes" and (members := _rows(value)):
                yield "\n".join(["| Member | Is |", "|---|---|", *members])


#: The classes, other than collectives, whose constructors are public.
_BUILT_BY_USERS = ("Builder", "Compute", "Flow", "Step")
#: Of the classes that also serve Wormcast's own planners, the members that users need.
_FOR_USERS = {
    "Network": "name nodes links endpoints outgoing incoming live distances diameter router"
    " router_list endpoint endpoint_list whole with_endpoints with_faults with_options",
    "Schedule": "ports bound_steps bound_cut transfers repeats period circuits steps"
    " predicted_cycles verdict to_json save save_report save_trace",
}


def _kind(name: str, value: object, collective: type) -> str:
    if not inspect.isclass(value):
        return "Functions"
    is_collective = issubclass(value, collective) and value is not collective
    return "Collectives" if is_collective else "Other classes"


def _signature(value: object) -> str:
    """Without annotations, which name types that users never see."""
    given = inspect.signature(value).parameters.values()
    # The methods that come from `wormcast.display` call their `self` the subject.
    own = (each for each in given if each.name not in ("self", "subject"))
    plain = [each.replace(annotation=each.empty) for each in own]
    return re.sub(r"<[^<>]*>", "...", str(inspect.Signature(plain)))


def _summary(value: object, whole: bool = False) -> str:
    text = inspect.cleandoc(
        vars(value).get("__doc__") or "" if inspect.isclass(value) else value.__doc__ or ""
    )
    return text if whole else " ".join(text.split("\n\n")[0].split()).replace("|", "or")


def _rows(kind: type) -> list[str]:
    """A row for each member, or for those of `_FOR_USERS`, which may be inherited."""
    if kind.__name__ not in _FOR_USERS:
        return list(dict(_members(kind)).values())
    rows = dict(row for base in kind.__mro__[-2::-1] for row in _members(base))
    return [rows[name] for name in _FOR_USERS[kind.__name__].split()]


def _members(kind: type) -> Iterator[tuple[str, str]]:
    """The fields with their `#:` comments, and the public methods that have a docstring."""
    source = inspect.getsource(kind)
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if found := re.search(rf"(?m)((?:^    #:.*\n)+)    {field.name}:", source):
            yield field.name, f"| `{field.name}` | {' '.join(found[1].replace('#:', '').split())} |"
    for name, member in vars(kind).items():
        member = getattr(member, "fget", None) or getattr(member, "func", member)
        if not name.startswith("_") and inspect.isfunction(member) and member.__doc__:
            called = _signature(member) if inspect.isfunction(vars(kind)[name]) else ""
            yield name, f"| `{name}{called}` | {_summary(member)} |"


def references() -> dict[Path, str]:
    pages = {"commands.md": commands_page(), "python.md": python_page()}
    return {
        DOCS / "reference" / name: "\n\n".join(filter(None, parts)) + "\n"
        for name, parts in pages.items()
    }


def diagram(source: Path) -> str:
    """The SVG of a block diagram in Graphviz's language, or of a waveform in WaveDrom's."""
    if source.suffix == ".json":
        import wavedrom

        picture = wavedrom.render(source.read_text())
        picture["style"] = "background: white"
        return picture.tostring()
    from pygraphviz import AGraph

    text = source.read_text().replace("{", "{" + _LOOKS, 1)
    return AGraph(string=text).draw(format="svg", prog="dot").decode()


_LOOKS = """
graph [fontname="sans-serif", fontsize=11, pad=0.15, nodesep=0.25, ranksep=0.4, color="#9aa9b9"]
node [fontname="sans-serif", fontsize=11, shape=box, style="rounded,filled", fillcolor="#dcebfa"]
node [color="#51667c", margin="0.2,0.06"]
edge [fontname="sans-serif", fontsize=10, color="#51667c"]
"""


def on_page_markdown(markdown: str, page: object, **_: object) -> str:
    """The site holds only docs/, so a link to another file of the checkout becomes its text."""
    outside = re.escape("../" * (1 + page.file.src_uri.count("/")))
    return re.sub(rf"\[([^][]*)\]\({outside}[^)]*\)", r"\1", markdown)


if __name__ == "__main__":
    for path, text in references().items():
        path.write_text(text, encoding="utf-8")
    for source in sorted((DOCS / "images" / "sources").iterdir()):
        (DOCS / "images" / f"{source.stem}.svg").write_text(diagram(source), encoding="utf-8")
