# Each command's output with -o json, run in inputs/. Scores are in scores.yaml.
# In these cases no count by zone depends on a choice between equally good nodes.

report -f cluster:
  items:
  - namespace: shop
    kind: Deployment
    name: web
    owner: ReplicaSet/web-6d5f7c9b4
    replicas: 9
    zones: {zone-a: 6, zone-b: 2, zone-c: 1}
    skew: 5
    zoneLoss: 0.6667
    nodeLoss: 0.2222
    cure: <string>
  - namespace: shop
    kind: Deployment
    name: cart
    owner: ReplicaSet/cart-7b8d44f5c
    replicas: 6
    zones: {zone-a: 3, zone-b: 3, zone-c: 0}
    skew: 3
    zoneLoss: 0.5
    nodeLoss: 0.3333
    cure: <string>
  - namespace: shop
    kind: Deployment
    name: search
    owner: ReplicaSet/search-59c6b7d88
    replicas: 4
    zones: {zone-a: 2, zone-b: 2, zone-c: 0}
    skew: 2
    zoneLoss: 0.5
    nodeLoss: 0.25
    cure: <string>
  - namespace: shop
    kind: StatefulSet
    name: db
    owner: StatefulSet/db
    replicas: 3
    zones: {zone-a: 1, zone-b: 1, zone-c: 1}
    skew: 0
    zoneLoss: 0.3333
    nodeLoss: 0.3333
    cure: <string>

report -f cluster -n shop -l app=db:
  items:
  - namespace: shop
    kind: StatefulSet
    name: db
    owner: StatefulSet/db
    replicas: 3
    zones: {zone-a: 1, zone-b: 1, zone-c: 1}
    skew: 0
    zoneLoss: 0.3333
    nodeLoss: 0.3333
    cure: <string>

report -f cluster -A deploy/cart:
  items:
  - namespace: shop
    kind: Deployment
    name: cart
    owner: ReplicaSet/cart-7b8d44f5c
    replicas: 6
    zones: {zone-a: 3, zone-b: 3, zone-c: 0}
    skew: 3
    zoneLoss: 0.5
    nodeLoss: 0.3333
    cure: <string>

explain -f cluster:
  items:
  - pod: shop/reindex
    chosen: null
    decidedBy: []
    message: <string>
    boundTo: null
    gated: false
    nominated: null
    victims: []
    notices: [...]
    nodes:
    - {name: a1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: a2, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: a3, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: b1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: b2, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: c1, fits: false, reasons: [Insufficient cpu], scores: {}}

explain -f cluster cart-7b8d44f5c-f6j8m:
  items:
  - pod: shop/cart-7b8d44f5c-f6j8m
    chosen: c1
    decidedBy: [<string>, ...]
    message: ''
    boundTo: a1
    gated: false
    nominated: null
    victims: []
    notices: [...]
    nodes:
    - {name: a1, fits: true, reasons: [], scores: {}}
    - {name: a2, fits: true, reasons: [], scores: {}}
    - {name: a3, fits: true, reasons: [], scores: {}}
    - {name: b1, fits: true, reasons: [], scores: {}}
    - {name: b2, fits: true, reasons: [], scores: {}}
    - {name: c1, fits: true, reasons: [], scores: {}}

explain -R -f cluster shop/reindex:
  items:
  - pod: shop/reindex
    chosen: c2
    decidedBy: [...]
    message: ''
    boundTo: null
    gated: false
    nominated: null
    victims: []
    notices: [...]
    nodes:
    - {name: a1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: a2, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: a3, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: b1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: b2, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: c1, fits: false, reasons: [Insufficient cpu], scores: {}}
    - {name: c2, fits: true, reasons: [], scores: {}}

explain -f cluster -f urgent.yaml shop/urgent:
  items:
  - pod: shop/urgent
    chosen: null
    decidedBy: []
    message: <string>
    boundTo: null
    gated: false
    nominated: a3
    victims: [shop/db-0]
    notices: [...]
    nodes:
    - {name: a1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: a2, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: a3, fits: false, reasons: [Insufficient cpu], scores: {}}
    - {name: b1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: b2, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}
    - {name: c1, fits: false, reasons: [node(s) didn't match Pod's node affinity/selector], scores: {}}

simulate -f cluster --lose-zone zone-b:
  workloads:
  - namespace: shop
    kind: Deployment
    name: cart
    before: {zones: {zone-a: 3, zone-b: 3, zone-c: 0}, skew: 3}
    after: {zones: {zone-a: 3, zone-c: 3}, skew: 0}
  - namespace: shop
    kind: Deployment
    name: search
    before: {zones: {zone-a: 2, zone-b: 2, zone-c: 0}, skew: 2}
    after: {zones: {zone-a: 4, zone-c: 0}, skew: 4}
  - namespace: shop
    kind: Deployment
    name: web
    before: {zones: {zone-a: 6, zone-b: 2, zone-c: 1}, skew: 5}
    after: {zones: {zone-a: 6, zone-c: 3}, skew: 3}
  - namespace: shop
    kind: StatefulSet
    name: db
    before: {zones: {zone-a: 1, zone-b: 1, zone-c: 1}, skew: 0}
    after: {zones: {zone-a: 2, zone-c: 1}, skew: 1}
  placed:
  - {pod: shop/db-1, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  removed:
  - {pod: shop/web-6d5f7c9b4-b4zgk, node: b1, reason: ZoneLost}
  - {pod: shop/cart-7b8d44f5c-h5s2r, node: b1, reason: ZoneLost}
  - {pod: shop/cart-7b8d44f5c-k3p9f, node: b1, reason: ZoneLost}
  - {pod: shop/search-59c6b7d88-p4c9h, node: b1, reason: ZoneLost}
  - {pod: shop/web-6d5f7c9b4-c7w5t, node: b2, reason: ZoneLost}
  - {pod: shop/cart-7b8d44f5c-j8d7l, node: b2, reason: ZoneLost}
  - {pod: shop/search-59c6b7d88-q8g6v, node: b2, reason: ZoneLost}
  - {pod: shop/db-1, node: b2, reason: ZoneLost}
  pending:
  - {pod: shop/reindex, message: <string>}
  notes: [<string>, ...]

simulate -f cluster --drain b1 --drain b2:
  workloads:
  - namespace: shop
    kind: Deployment
    name: cart
    before: {zones: {zone-a: 3, zone-b: 3, zone-c: 0}, skew: 3}
    after: {zones: {zone-a: 3, zone-b: 0, zone-c: 3}, skew: 3}
  - namespace: shop
    kind: Deployment
    name: search
    before: {zones: {zone-a: 2, zone-b: 2, zone-c: 0}, skew: 2}
    after: {zones: {zone-a: 4, zone-b: 0, zone-c: 0}, skew: 4}
  - namespace: shop
    kind: Deployment
    name: web
    before: {zones: {zone-a: 6, zone-b: 2, zone-c: 1}, skew: 5}
    after: {zones: {zone-a: 6, zone-b: 0, zone-c: 3}, skew: 6}
  - namespace: shop
    kind: StatefulSet
    name: db
    before: {zones: {zone-a: 1, zone-b: 1, zone-c: 1}, skew: 0}
    after: {zones: {zone-a: 2, zone-b: 0, zone-c: 1}, skew: 2}
  placed:
  - {pod: shop/db-1, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  removed:
  - {pod: shop/cart-7b8d44f5c-h5s2r, node: b1, reason: Drained}
  - {pod: shop/cart-7b8d44f5c-j8d7l, node: b2, reason: Drained}
  - {pod: shop/cart-7b8d44f5c-k3p9f, node: b1, reason: Drained}
  - {pod: shop/db-1, node: b2, reason: Drained}
  - {pod: shop/search-59c6b7d88-p4c9h, node: b1, reason: Drained}
  - {pod: shop/search-59c6b7d88-q8g6v, node: b2, reason: Drained}
  - {pod: shop/web-6d5f7c9b4-b4zgk, node: b1, reason: Drained}
  - {pod: shop/web-6d5f7c9b4-c7w5t, node: b2, reason: Drained}
  pending:
  - {pod: shop/reindex, message: <string>}
  notes: [<string>, ...]

simulate -f cluster --scale deploy/cart=9 --scale sts/db=2:
  workloads:
  - namespace: shop
    kind: Deployment
    name: cart
    before: {zones: {zone-a: 3, zone-b: 3, zone-c: 0}, skew: 3}
    after: {zones: {zone-a: 3, zone-b: 3, zone-c: 3}, skew: 0}
  - namespace: shop
    kind: StatefulSet
    name: db
    before: {zones: {zone-a: 1, zone-b: 1, zone-c: 1}, skew: 0}
    after: {zones: {zone-a: 1, zone-b: 1, zone-c: 0}, skew: 1}
  placed:
  - {pod: shop/reindex, node: c1}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  removed:
  - {pod: shop/db-2, node: c1, reason: ScaledDown}
  pending: []
  notes: [...]

simulate -f cluster --restart deploy/cart:
  workloads:
  - namespace: shop
    kind: Deployment
    name: cart
    before: {zones: {zone-a: 3, zone-b: 3, zone-c: 0}, skew: 3}
    after: {zones: {zone-a: 2, zone-b: 2, zone-c: 2}, skew: 0}
  placed:
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  - {pod: <string>, node: <string>}
  removed:
  - {pod: shop/cart-7b8d44f5c-h5s2r, node: b1, reason: Updated}
  - {pod: shop/cart-7b8d44f5c-f6j8m, node: a1, reason: Updated}
  - {pod: shop/cart-7b8d44f5c-k3p9f, node: b1, reason: Updated}
  - {pod: shop/cart-7b8d44f5c-g9v4c, node: a2, reason: Updated}
  - {pod: shop/cart-7b8d44f5c-j8d7l, node: b2, reason: Updated}
  - {pod: shop/cart-7b8d44f5c-l6x4w, node: a3, reason: Updated}
  pending:
  - {pod: shop/reindex, message: <string>}
  notes: [...]

simulate -f cluster --apply cluster/changes:
  workloads: []
  placed:
  - {pod: shop/reindex, node: c2}
  removed: []
  pending: []
  notes: [...]

simulate -f cluster --apply urgent.yaml:
  workloads:
  - namespace: shop
    kind: StatefulSet
    name: db
    before: {zones: {zone-a: 1, zone-b: 1, zone-c: 1}, skew: 0}
    after: {zones: {zone-a: 1, zone-b: 1, zone-c: 1}, skew: 0}
  placed:
  - {pod: shop/urgent, node: a3}
  - {pod: shop/db-0, node: <string>}
  removed:
  - {pod: shop/db-0, node: a3, reason: Preempted}
  pending:
  - {pod: shop/reindex, message: <string>}
  notes: [...]
