"""How one element differs from another: a state from the default, a repeat, or a later version."""

from collections import Counter
from collections.abc import Iterator

from ctxmode.modes.selection.elements.element import Difference, Element

PRESENCE = "element"
"""The property of a child that only one side has."""
PLACE_AND_WORDS = frozenset({"name", "text", "position", "size"})
_LONGEST_QUOTE = 200


def differences(before: Element, after: Element) -> Iterator[Difference]:
    """Lazily, the element's own first. A descendant goes by its name, or by its path if others share that."""
    name_counts: Counter[str] = Counter()

    def compare(old: Element, new: Element, path: str) -> Iterator[Difference]:
        label = old.name if path and name_counts[old.name] <= 1 else path
        yield from _shallow_differences(old, new, label)
        is_unseen = old.hidden and new.hidden and path
        if is_unseen or old.type == new.type == "shape" or not (old.children or new.children):
            return
        if not name_counts:
            for child in before.children:
                name_counts.update(element.name for element in child.walk())
        for step, old_child, new_child in _pair(old.children, new.children):
            child_path = f"{path}/{step}" if path else step
            if old_child and new_child:
                yield from compare(old_child, new_child, child_path)
            elif new_child:
                yield Difference(PRESENCE, after=_summary(new_child), element=child_path)
            elif old_child:
                yield Difference(PRESENCE, before=old_child.type, element=child_path)

    return compare(before, after, "")


def _shallow_differences(old: Element, new: Element, label: str) -> Iterator[Difference]:
    def difference(name: str, before: str | None, after: str | None) -> Difference:
        return Difference(name, before, after, element=label, tokens=new.tokens.get(name, ()))

    if old.name != new.name:
        yield difference("name", old.name, new.name)
    if old.text != new.text:
        yield difference("text", old.text, new.text)
    if old.hidden != new.hidden:
        yield Difference("visible", str(not old.hidden).lower(), str(not new.hidden).lower(), element=label)
    if old.hidden and new.hidden and label:
        return
    if old.box and new.box and old.box != new.box:
        if old.box.position != new.box.position:
            yield Difference("position", old.box.position, new.box.position, element=label)
        if old.box.size != new.box.size:
            yield Difference("size", old.box.size, new.box.size, element=label)
    before = old.properties
    after = new.properties
    if before != after or old.tokens != new.tokens:
        for name in before | after:
            if before.get(name) != after.get(name) or old.tokens.get(name) != new.tokens.get(name):
                yield difference(name, before.get(name), after.get(name))
    if old.type != new.type:
        yield difference("type", old.type, new.type)


def _pair(old: list[Element], new: list[Element]) -> Iterator[tuple[str, Element | None, Element | None]]:
    """Match children by id, then by name in order, then by place if they are of one type."""
    unmatched = {element.id: element for element in new}
    matches = [unmatched.pop(element.id, None) for element in old]
    ids_by_name: dict[str, list[str]] = {}
    for element in reversed(unmatched.values()):
        ids_by_name.setdefault(element.name, []).append(element.id)
    for index, element in enumerate(old):
        if not matches[index] and ids_by_name.get(element.name):
            matches[index] = unmatched.pop(ids_by_name[element.name].pop())

    seen: Counter[str] = Counter()
    for index, element in enumerate(old):
        match = matches[index]
        if not match and index < len(new) and new[index].type == element.type:
            match = unmatched.pop(new[index].id, None)
        seen[element.name] += 1
        step = element.name
        if seen[element.name] > 1:
            step += f"[{seen[element.name]}]"
        yield step, element, match
    for element in unmatched.values():
        yield element.name, None, element


def _summary(element: Element) -> str:
    """An added element in a few words. Text that is not drawn is not quoted."""
    words = [element.type]
    if element.hidden:
        words.append("hidden")
    text = " ".join(part.text for part in element.walk_visible() if part.text)
    if text:
        words.append(f"“{text[:_LONGEST_QUOTE]}”")
    if element.box:
        words += [element.box.position, element.box.size]
    words += [f"{name}={value}" for name, value in element.style.items()]
    return " ".join(words)
