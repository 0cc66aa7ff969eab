"""Seeded chance, and the small vocabulary that makes random objects refer to one another."""

import random

from tests.objects import HOST, ZONE

REGION = "topology.kubernetes.io/region"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
RACK = "example.com/rack"
GPU = "example.com/gpu"

ZONES = ["a", "b", "c", "d"]
TOPOLOGY_KEYS = [HOST, HOST, ZONE, ZONE, RACK]
NODE_LABELS = {
    ZONE: ZONES,
    REGION: ["east", "west"],
    RACK: ["r1", "r2", "r3", "r4", "r5", ""],
    "disk": ["ssd", "hdd"],
    "generation": ["1", "2", "3", "10", "007", "new"],
}
POD_LABELS = {
    "app": ["web", "db", "cache", "queue", "batch"],
    "tier": ["front", "back"],
    "revision": ["1", "2"],
}
NAMESPACES = {"red": {"team": "x"}, "green": {"team": "x", "live": "yes"}, "blue": {}}
TAINTS = {"dedicated": ["db", "ml"], "spot": [""], "draining": ["", "soon"]}
IMAGES = ["app:1", "app:2", "proxy", "example.com:5000/base", "model@sha256:" + "0" * 64]


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def maybe(self, probability, value):
        return value if self.chance(probability) else None

    def one(self, *values):
        return self.choice(values)

    def some(self, values, most=2):
        return self.sample(list(values), self.randint(1, min(most, len(values))))

    def several(self, make, most=2):
        """One more often than not."""
        return [make() for _ in range(self.one(1, self.randint(1, most)))]

    def labels(self, vocabulary, probability):
        return {key: self.choice(of) for key, of in vocabulary.items() if self.chance(probability)}

    def label(self, vocabulary):
        key = self.choice(list(vocabulary))
        return {key: self.choice(vocabulary[key])}

    def namespace(self):
        return self.one("red", "red", "red", "green", "blue")
