"""Random clusters of zones, racks and hosts, and a check that shares no product code."""

from collections import Counter, defaultdict

from tests.objects import HOST, ZONE, node

RACK, CAPACITY = "example.com/rack", "example.com/capacity-type"
THREE_LEVELS = [ZONE, RACK, HOST]


def host(zone, rack, number, **labels):
    name = f"{zone}{rack}-{number}"
    return node(name, zone, labels={RACK: f"{zone}{rack}"} | labels, pods=500)


def random_tree(dice):
    return [
        host(zone, rack, number)
        for zone in "abcd"[: dice.randint(1, 4)]
        for rack in range(dice.randint(1, 3))
        for number in range(dice.randint(1, 3))
    ]


def skews(nodes, node_names, keys):
    """For each key, the widest gap between two of its domains that are compared with each other:
    those that lie within the same domains of the keys before it."""
    labels = {each["metadata"]["name"]: each["metadata"]["labels"] for each in nodes}
    found = []
    for number, key in enumerate(keys):
        around = [
            outer
            for outer in keys[:number]
            if len({(own.get(key), own.get(outer)) for own in labels.values()})
            == len({own.get(key) for own in labels.values()})
        ]
        held = Counter(labels[name].get(key) for name in node_names)
        compared = defaultdict(list)
        for own in labels.values():
            compared[tuple(own.get(outer) for outer in around)].append(held[own.get(key)])
        found.append(max(max(counts) - min(counts) for counts in compared.values()))
    return found


def can_be_even(nodes, node_names, size, keys):
    """Whether removing some of these pods, or else adding more, can give `size` that are even.
    The keys nest."""
    held = Counter(node_names)
    shrinks = size <= len(node_names)

    def sizes(inside, depth):
        """The numbers of pods that these nodes can hold evenly."""
        if depth == len(keys):
            have = sum(held[each["metadata"]["name"]] for each in inside)
            return set(range(have + 1) if shrinks else range(have, size + 1))
        children = defaultdict(list)
        for each in inside:
            children[each["metadata"]["labels"].get(keys[depth])].append(each)
        options = [sizes(child, depth + 1) for child in children.values()]
        possible = set()
        for low in range(size + 1):
            if all(low in each or low + 1 in each for each in options):
                fewest = sum(low if low in each else low + 1 for each in options)
                most = sum(low + 1 if low + 1 in each else low for each in options)
                possible.update(range(fewest, most + 1))
        return possible

    return size in sizes(nodes, 0)
