"""GeNIe's roles in diagnosis: `diagtype` on a node, and `fault` on a state."""

from xml.etree.ElementTree import Element

from priory.formats.draft import DraftNode
from priory.formats.marks import FAULT, TEST, faulty_places, write_states


def read_role(node: DraftNode, element: Element) -> None:
    """Note a node's role. GeNIe's own marks win over our properties, which it does not update."""
    flags = [state.get("fault") == "true" for state in element.findall("state")]
    node.extras.pop(FAULT, None)
    if any(flags) and element.get("diagtype", "target") == "target":
        states = zip(node.meant_states(node.states), flags, strict=False)
        node.extras[FAULT] = write_states(state for state, is_fault in states if is_fault)
    if element.get("diagtype") == "observation":
        node.extras.setdefault(TEST, "1")
    elif FAULT not in node.extras:  # GeNIe has no node that is both, so then only we know.
        node.extras.pop(TEST, None)


def role_attributes(node: DraftNode) -> tuple[str, list[str]]:
    """The attributes of a node's element, and those of each of its states."""
    faults = faulty_places(node)
    own = ' diagtype="observation" ranked="true"' if TEST in node.extras else ""
    states = [' fault="true"' * (i in faults) for i in range(len(node.states))]
    return ' diagtype="target" ranked="true"' if faults else own, states
