"""Reads the kinematics and collision geometry of a URDF, and the link pairs of an SRDF."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from planrl.planners.shapes import Box, Capsule, Cylinder, Shape, Sphere
from planrl.planners.transforms import pose_from_xyz_rpy
from planrl.planners.validation import Floats, as_floats
from planrl.planners.xml_files import FilePath, read_xml

MAX_LINKS = 1000
MAX_COLLISIONS = 2000
JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed")


@dataclass(frozen=True)
class MeshFile:
    """A mesh file as the URDF names it, its scale `[3]` and its pose `[4, 4]` in the link."""

    filename: str
    scale: Floats
    pose: Floats
    visual: bool = False


@dataclass(frozen=True)
class Joint:
    """A joint with its pose `[4, 4]` in the parent link and its unit axis `[3]`.

    A mimic joint stays at `multiplier` times the position of its `leader`, plus `offset`.
    """

    name: str
    type: str
    parent: str
    child: str
    origin: Floats
    axis: Floats
    limits: tuple[float, float]
    leader: str | None = None
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Robot:
    """Each link's collision geometry in its own frame, and the joints from the root outwards."""

    root: str
    links: dict[str, list[Shape | MeshFile]]
    joints: list[Joint]


def read_urdf(path: FilePath, visuals: bool = True) -> Robot:
    """Raises ValueError, naming the file and the element, if the URDF is broken.

    With `visuals`, a link that has no <collision> gets its <visual> geometry.
    """
    document = _parse(path)
    try:
        links = _by_name(document, "link")
        if not 0 < len(links) <= MAX_LINKS:
            raise ValueError(f"needs 1 to {MAX_LINKS} <link> elements, has {len(links)}")
        for query, limit in ("joint", MAX_LINKS), ("link/collision", MAX_COLLISIONS):
            if (count := len(document.findall(query))) > limit:
                raise ValueError(f"has {count} {query} elements; the limit is {limit}")
        if (
            visuals
            and sum(len(_solid_parts(link, True)) for link in links.values()) > MAX_COLLISIONS
        ):
            raise ValueError(f"has more than {MAX_COLLISIONS} shapes, with visual ones standing in")
        joints = [_joint(name, element) for name, element in _by_name(document, "joint").items()]
        root, joints = _sort_tree(list(links), joints)
        _check_leaders(joints)
        geometry = {
            name: [_geometry(part, f"link {name!r}") for part in _solid_parts(link, visuals)]
            for name, link in links.items()
        }
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Robot(root, geometry, joints)


def read_srdf(path: FilePath, links: Collection[str]) -> list[tuple[str, str]]:
    """The pairs of `links` that an SRDF leaves out of self-collision."""
    document = _parse(path)
    if document.find("link") is not None:
        raise ValueError(f"{path}: this is a URDF, not an SRDF")

    def named(tag: str, *keys: str) -> list[tuple[str, ...]]:
        return [tuple(_attribute(e, key, str(path)) for key in keys) for e in document.findall(tag)]

    pairs = named("disable_collisions", "link1", "link2")
    loose = named("disable_default_collisions", "link")
    enabled = set(map(frozenset, named("enable_collisions", "link1", "link2")))
    # One SRDF often serves a robot with and without its tools, so some unknown links are normal.
    names = [name for entry in (*pairs, *loose) for name in entry]
    if names and not any(name in links for name in names):
        raise ValueError(f"{path}: names no link of the URDF; its first is {names[0]!r}")
    known = {name for (name,) in loose if name in links}
    pairs += [(a, b) for a in known for b in links if frozenset((a, b)) not in enabled]
    return [(a, b) for a, b in pairs if a in links and b in links]


def _solid_parts(link: Element, visuals: bool) -> list[Element]:
    return link.findall("collision") or (link.findall("visual") if visuals else [])


def _parse(path: FilePath) -> Element:
    document = read_xml(path)
    if document.tag != "robot":
        raise ValueError(f"{path}: the top element must be <robot>, got <{document.tag}>")
    # A macro that was never expanded would silently leave part of the robot out.
    prefixes = {"xacro"} | {
        key.removeprefix("xmlns:")
        for element in document.iter()
        for key, value in element.items()
        if key.startswith("xmlns:") and "xacro" in value
    }
    if any(element.tag.partition(":")[0] in prefixes for element in document.iter()):
        raise ValueError(f"{path}: holds xacro macros; expand it with xacro first")
    return document


def _by_name(document: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in document.findall(tag):
        name = _attribute(element, "name", "robot")
        if elements.setdefault(name, element) is not element:
            raise ValueError(f"two {tag}s are named {name!r}")
    return elements


def _child(element: Element, tag: str, owner: str) -> Element:
    child = element.find(tag)
    if child is None:
        raise ValueError(f"{owner}: <{element.tag}> has no <{tag}>")
    return child


def _attribute(element: Element, key: str, owner: str) -> str:
    value = element.get(key)
    if value is None:
        raise ValueError(f"{owner}: <{element.tag}> has no {key}")
    return value


def _numbers(element: Element, key: str, count: int, owner: str, default: str = "") -> list[float]:
    text = element.get(key, default) if default else _attribute(element, key, owner)
    try:
        # Python alone reads 0_05 as 5.
        values = [] if "_" in text else [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise ValueError(f"{owner}: <{element.tag}> {key} must be {wanted}, got {text!r}")
    return values


def _origin(element: Element, owner: str) -> Floats:
    origin = element.find("origin")
    if origin is None:
        return np.eye(4)
    xyz, rpy = (_numbers(origin, key, 3, owner, "0 0 0") for key in ("xyz", "rpy"))
    return pose_from_xyz_rpy(as_floats(f"{owner}: <origin> xyz", xyz).tolist(), rpy)


def _geometry(collision: Element, owner: str) -> Shape | MeshFile:
    pose = _origin(collision, owner)
    center = pose[:3, 3]
    element = _child(_child(collision, "geometry", owner), "*", owner)

    def sizes(key: str, count: int = 1) -> list[float]:
        values = _numbers(element, key, count, owner)
        if min(values) < 0:
            raise ValueError(f"{owner}: <{element.tag}> {key} is negative: {element.get(key)}")
        return values

    match element.tag:
        case "sphere":
            return Sphere(center, *sizes("radius"))
        case "box":
            return Box.centered(center, sizes("size", 3), pose[:3, :3])
        case "cylinder" | "capsule":
            half = pose[:3, 2] * sizes("length")[0] / 2
            kind = Cylinder if element.tag == "cylinder" and half.any() else Capsule
            return kind(center - half, center + half, *sizes("radius"))
        case "mesh":
            scale = np.array(_numbers(element, "scale", 3, owner, "1 1 1"))
            return MeshFile(
                _attribute(element, "filename", owner), scale, pose, collision.tag == "visual"
            )
    raise ValueError(f"{owner}: <{element.tag}> is not a sphere, box, cylinder, capsule or mesh")


def _joint(name: str, element: Element) -> Joint:
    owner = f"joint {name!r}"
    kind = _attribute(element, "type", owner)
    if kind not in JOINT_TYPES:
        raise ValueError(f"{owner}: type {kind!r} is not one of {', '.join(JOINT_TYPES)}")
    parent, child = (
        _attribute(_child(element, t, owner), "link", owner) for t in ("parent", "child")
    )
    origin, axis = _origin(element, owner), np.array([1.0, 0.0, 0.0])
    if kind == "fixed":
        return Joint(name, kind, parent, child, origin, axis, (0.0, 0.0))

    if (direction := element.find("axis")) is not None:
        axis = as_floats(f"{owner}: <axis>", _numbers(direction, "xyz", 3, owner, "1 0 0"))
        if not np.linalg.norm(axis) > 0:
            raise ValueError(f"{owner}: <axis> is zero")
        axis /= np.linalg.norm(axis)
    lower, upper = -math.pi, math.pi
    if kind != "continuous":
        limit = _child(element, "limit", owner)
        lower, upper = (_numbers(limit, key, 1, owner, "0")[0] for key in ("lower", "upper"))
        if lower > upper:
            raise ValueError(f"{owner}: lower limit {lower} exceeds upper limit {upper}")
    leader, multiplier, offset = None, 1.0, 0.0
    if (mimic := element.find("mimic")) is not None:
        leader = _attribute(mimic, "joint", owner)
        multiplier = _numbers(mimic, "multiplier", 1, owner, "1")[0]
        offset = _numbers(mimic, "offset", 1, owner, "0")[0]
    return Joint(
        name, kind, parent, child, origin, axis, (lower, upper), leader, multiplier, offset
    )


def _sort_tree(links: list[str], joints: list[Joint]) -> tuple[str, list[Joint]]:
    """The root link, and the joints depth first with siblings in the file's order."""
    outgoing: dict[str, list[Joint]] = {link: [] for link in links}
    children: set[str] = set()
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in outgoing:
                raise ValueError(f"joint {joint.name!r}: there is no link {link!r}")
        if joint.child in children:
            raise ValueError(f"link {joint.child!r} is the child of two joints")
        children.add(joint.child)
        outgoing[joint.parent].append(joint)
    roots = [link for link in links if link not in children]
    if len(roots) > 1:
        raise ValueError(f"links {roots[0]!r} and {roots[1]!r} are not joined")

    ordered: list[Joint] = []
    pending = outgoing[roots[0]][::-1] if roots else []
    while pending:
        ordered.append(pending.pop())
        pending += outgoing[ordered[-1].child][::-1]
    if len(ordered) < len(joints):
        reached = {joint.name for joint in ordered}
        stray = next(joint for joint in joints if joint.name not in reached)
        raise ValueError(f"the joints form a loop, at or above {stray.name!r}")
    return roots[0], ordered


def _check_leaders(joints: list[Joint]) -> None:
    leaders = {joint.name: joint.leader for joint in joints}
    for joint in joints:
        seen, leader = {joint.name}, joint.leader
        while leader is not None:
            if leader in seen or leader not in leaders:
                fault = "in a circle" if leader in seen else "which is missing"
                raise ValueError(f"joint {joint.name!r} mimics {leader!r}, {fault}")
            seen.add(leader)
            leader = leaders[leader]
