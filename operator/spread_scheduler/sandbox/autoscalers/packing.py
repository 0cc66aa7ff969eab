"""An autoscaler's own simulation: where pods would go, and which nodes that would take."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from spread_scheduler.sandbox.api import Object
from spread_scheduler.sandbox.autoscalers.rules import Rules
from spread_scheduler.sandbox.autoscalers.state import Node, Pod, State
from spread_scheduler.sandbox.autoscalers.supply import Offering


@dataclass
class Bin:
    """A node. One that is yet to be bought has several options, which each pod narrows."""

    options: list[Node]
    pods: list[Pod] = field(default_factory=list)

    @property
    def offerings(self) -> list[Offering]:
        return [option.offering for option in self.options if option.offering]

    def domain(self, key: str) -> str | None:
        """None until the options agree."""
        values = {option.labels.get(key) for option in self.options}
        return values.pop() if len(values) == 1 else None


class Packing:
    def __init__(
        self,
        state: State,
        rules_of: Callable[[Pod], Iterable[Rules]],
        *,
        emptied: Sequence[Node] = (),
        known: Sequence[Offering] = (),
        for_sale: Callable[[int], Iterable[Offering]] = lambda _cpus: (),
    ) -> None:
        """Nodes that are `emptied` take no pod, yet are domains, as the `known` offerings are.

        `for_sale` is told how many CPUs this packing has already bought.
        """
        self._rules_of = rules_of
        self._for_sale = for_sale
        self._existing = [
            Bin([node], state.pods_on(node)) for node in state.nodes if node not in emptied
        ]
        self._domains = [*state.nodes, *(Node(each.name, each.labels, [], {}) for each in known)]
        self.new: list[Bin] = []
        self.nominated: set[str] = set()  # the existing nodes that were given a pod

    def place(self, pods: Iterable[Pod]) -> list[Pod]:
        """Largest first. Returns those that fit nowhere."""
        in_order = sorted(pods, key=lambda pod: -pod.requests["cpu"])
        return [pod for pod in in_order if not any(map(self._place, self._rules_of(pod)))]

    def _place(self, rules: Rules) -> bool:
        name = f"new-{len(self.new)}"
        bought = sum(min(each.cpus for each in bin_.offerings) for bin_ in self.new)
        fresh = Bin([Node.of(each.node(name)) for each in self._for_sale(bought)])
        for bin_ in (*self._existing, *self.new, fresh):
            if options := self._options_with(rules, bin_):
                bin_.options = options
                bin_.pods.append(rules.pod)
                if bin_ is fresh:
                    self.new.append(fresh)
                self.nominated.add(options[0].name)
                return True
        return False

    def _options_with(self, rules: Rules, bin_: Bin) -> list[Node]:
        needed = sum((pod.requests for pod in bin_.pods), rules.pod.requests)
        options = [
            node
            for node in bin_.options
            if rules.allows(node)
            and all(amount <= node.allocatable.get(name, 0) for name, amount in needed.items())
        ]
        for constraint in rules.constraints:
            options = self._in_emptiest_domain(rules, constraint, options)
        return options

    def _in_emptiest_domain(
        self, rules: Rules, constraint: Object, options: list[Node]
    ) -> list[Node]:
        """The options in their emptiest domain, or none if even that would exceed the skew."""
        key = constraint["topologyKey"]
        options = [node for node in options if key in node.labels]
        if not options:
            return []
        counts: Counter[str | None] = Counter()
        for bin_ in (*self._existing, *self.new):
            counts[bin_.domain(key)] += sum(rules.counts(constraint, pod) for pod in bin_.pods)
        planned = [node for bin_ in self.new for node in bin_.options]
        nodes = filter(rules.selects, (*self._domains, *planned, *options))
        domains = {node.labels[key] for node in nodes if key in node.labels}
        has_enough = len(domains) >= constraint.get("minDomains", 1)
        lowest = min(counts[domain] for domain in domains) if has_enough else 0
        emptiest = min((node.labels[key] for node in options), key=lambda domain: counts[domain])
        if counts[emptiest] + rules.counts(constraint, rules.pod) - lowest > constraint["maxSkew"]:
            return []
        return [node for node in options if node.labels[key] == emptiest]
