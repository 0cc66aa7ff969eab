// Draws the embedded data. The address's fragment holds the whole view, so any view can be linked
// to. Only the first rows are drawn, and names reach the document as text nodes alone.

const ROWS_AT_ONCE = 40;
const ROWS_PRINTED = 2000;
const CARDS = 4; // where there are too many domains for a column each
const OWN_DOMAINS = 8;
const SQUARES = 6;

const byId = (id) => document.getElementById(id);
const { noun, verdicts, domains, hasColumns, outages, workloads } = JSON.parse(byId("data").textContent);
const SURVIVES = verdicts.length - 1;
const numbers = new Intl.NumberFormat("en");
const counted = (n, what) => `${numbers.format(n)} ${what}${n === 1 ? "" : "s"}`;

for (const outage of outages) outage.rank = verdicts.findIndex((v) => v.words === outage.verdict);
for (const workload of workloads) {
  workload.key = `${workload.namespace}/${workload.name}`;
  workload.searched = [workload.key, ...workload.owners].join(" ").toLowerCase();
}

// The view.

let view;
let shown = ROWS_AT_ONCE;

function readView() {
  const given = new URLSearchParams(location.hash.slice(1));
  const lost = domains.findIndex((each) => each.domain === given.get("lose"));
  view = {
    lost: lost < 0 ? null : lost,
    verdict: given.get("verdict") ?? "",
    namespace: given.get("namespace") ?? "",
    search: given.get("search") ?? "",
    workload: given.get("workload") ?? "",
  };
  shown = ROWS_AT_ONCE;
}

function addressOf({ lost, ...filters }) {
  const parts = Object.entries({ lose: domains[lost]?.domain, ...filters });
  return `#${new URLSearchParams(parts.filter(([, value]) => value))}`;
}

function change(changes) {
  view = { ...view, ...changes };
  shown = ROWS_AT_ONCE;
  history.replaceState(null, "", addressOf(view));
  draw();
}

/** What the loss of this domain, or of its worst, does to a workload. */
const outageOf = (workload, lost) => outages[workload.outages[lost ?? workload.worst] ?? workload.now];

function selected() {
  const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = workloads.filter(
    (each) =>
      (!view.workload || each.key === view.workload) &&
      (!view.namespace || each.namespace === view.namespace) &&
      (!view.verdict || outageOf(each, view.lost).verdict === view.verdict) &&
      words.every((word) => each.searched.includes(word)),
  );
  if (view.lost === null) return found;
  return found
    .map((workload) => ({ workload, outage: outageOf(workload, view.lost) }))
    .sort((a, b) => a.outage.rank - b.outage.rank || a.outage.left / a.workload.wanted - b.outage.left / b.workload.wanted)
    .map((each) => each.workload);
}

// Small parts.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const span = (className, ...children) => element("span", { className }, ...children);

function shape(rank) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(document.querySelector("svg").namespaceURI, tag));
  use.setAttribute("href", `#shape-${rank}`);
  svg.setAttribute("aria-hidden", "true");
  svg.append(use);
  return svg;
}

const badge = (rank, words = verdicts[rank].words) => span(`badge v${rank}`, shape(rank), words);

/** A square for each replica, or a bar where there are many. `most` sets the scale. */
function replicas(count, most) {
  const marks = span(most > SQUARES ? "bar" : "squares");
  marks.style.setProperty("--size", most > SQUARES ? count / most : count);
  return span(count ? "replicas" : "replicas none", span("count", numbers.format(count)), marks);
}

// The choice of a domain.

function card(lost, title, subtitle, counts) {
  const input = element("input", { type: "radio", name: "lose", value: lost ?? "" });
  input.addEventListener("change", () => change({ lost }));
  const meter = span("meter");
  counts.forEach((count, rank) => {
    if (count) meter.appendChild(span(`v${rank}`)).style.flexGrow = count;
  });
  const risks = counts.slice(0, SURVIVES).map((n, rank) => n && badge(rank, `${numbers.format(n)} ${verdicts[rank].words}`));
  const summary = span("summary", risks.some(Boolean) ? risks : badge(SURVIVES, "all survive"));
  return element("label", { className: "card" }, input, span("title", title), span("subtitle", subtitle), meter, summary);
}

const countsOf = (lost) => verdicts.map((each) => (lost === null ? each.count : domains[lost].verdicts[each.words]));

function drawChoice() {
  let lost = [...domains.keys()];
  if (!hasColumns) {
    const worseFirst = (a, b) => countsOf(b).map((n, rank) => n - countsOf(a)[rank]).find(Boolean) ?? 0;
    lost = lost.sort(worseFirst).slice(0, CARDS);
    byId("other").hidden = false;
    byId("domain").append(new Option("", ""), ...domains.map((each, n) => new Option(each.heading, n)));
  }
  byId("cards").append(
    card(null, `Any one ${noun}`, "Each workload's worst case", countsOf(null)),
    ...lost.map((n) => {
      const { heading, nodes, lost: pods, isDown } = domains[n];
      const holds = `${counted(nodes, "node")}, ${isDown ? "down already" : counted(pods, "Ready replica")}`;
      return card(n, heading, holds, countsOf(n));
    }),
  );
}

function drawTally() {
  byId("tally").append(
    ...verdicts.map(({ words, count }, rank) => {
      const button = element("button", { type: "button", value: words, disabled: !count }, badge(rank, `${numbers.format(count)} ${rank === SURVIVES && count !== 1 ? "survive" : words}`));
      button.addEventListener("click", () => change({ lost: null, workload: "", verdict: view.verdict === words ? "" : words }));
      return button;
    }),
  );
}

// The workloads.

function headings() {
  const heading = (text, className = "") => element("th", { scope: "col", className }, text);
  const places = hasColumns
    ? domains.map((each, n) => heading([each.heading, (each.isDown || n === view.lost) && span("tag", each.isDown ? "down" : "lost")], n === view.lost ? "lost" : ""))
    : [heading(`Ready replicas by ${noun}`)];
  return element("thead", {}, element("tr", {}, heading("Workload"), heading("Verdict"), places));
}

function nameCell(workload) {
  const { quorum, ready, wanted, owners } = workload;
  const hottest = outages[workload.now].hottestPod;
  const href = addressOf({ lost: view.lost, workload: workload.key });
  const facts = [
    span(ready < wanted ? "short" : "", `${numbers.format(ready)} of ${numbers.format(wanted)} Ready`),
    span("", quorum ? `quorum ${quorum.needed} of ${quorum.members}` : "quorum unknown"),
    hottest && span("", `hottest pod ${hottest.load}×`),
    owners.length && span("", counted(owners.length, "owner")),
  ];
  const link = element("a", { href }, span("namespace", `${workload.namespace} / `), workload.name);
  return element("th", { scope: "row" }, link, span("facts", facts));
}

function domainCells(workload) {
  const own = Object.entries(workload.outages).map(([n, outage]) => ({ n: Number(n), ...outages[outage] }));
  const most = Math.max(0, ...own.map((each) => each.lost));
  if (hasColumns) {
    return own.map(({ n, lost, rank }) =>
      element("td", { className: n === view.lost ? "domain lost" : "domain" }, span("label", domains[n].heading), replicas(lost, most), rank < SURVIVES && badge(rank)),
    );
  }
  const used = own.filter((each) => each.lost).sort((a, b) => (b.n === view.lost) - (a.n === view.lost) || b.lost - a.lost);
  const chips = used.slice(0, OWN_DOMAINS).map(({ n, lost }) => span(n === view.lost ? "chip lost" : "chip", domains[n].heading, " ", element("b", {}, `${lost}`)));
  const rest = used.length > OWN_DOMAINS && span("chip", `and ${numbers.format(used.length - OWN_DOMAINS)} more`);
  return [element("td", { className: "chips" }, chips, rest)];
}

/** Pairs of a label and what it says. One workload's own view has every domain's. */
function explanations(workload) {
  const about = (lost) => {
    const { cost, remedy } = outageOf(workload, lost);
    return [[lost === null ? "As it stands" : `Without ${domains[lost].heading}`, cost], remedy && ["Remedy", remedy]];
  };
  const outage = outageOf(workload, view.lost);
  let pairs = [];
  if (view.workload) {
    const every = view.lost === null ? [null, ...Object.keys(workload.outages)] : [view.lost];
    const now = [["As it stands", outages[workload.now].cost]];
    pairs = every.flatMap((lost) => (lost === null ? now : about(lost)));
    pairs.push(workload.owners.length && ["Owners", workload.owners.join(", ")]);
  } else if (outage.rank < SURVIVES || outage.hasCaveat || (view.lost !== null && outage.lost)) {
    pairs = about(view.lost ?? workload.worst);
  }
  pairs.push(...workload.shares.map((words) => ["Shares", words]));
  for (const { cure, command, forecast } of workload.uneven) {
    const at = command ? cure.indexOf(command) : cure.length;
    const words = [cure.slice(0, at), command && element("code", { className: "command" }, command), cure.slice(at + command.length)];
    pairs.push(["To even it out", [...words, span("aside", forecast)]]);
  }
  return pairs.filter(Boolean);
}

function rows(workload) {
  const { rank, left } = outageOf(workload, view.lost);
  const verdict = element("td", { className: "verdict" }, badge(rank), span("facts", `${numbers.format(left)} of ${numbers.format(workload.wanted)} left`));
  const main = element("tr", {}, nameCell(workload), verdict, domainCells(workload));
  const terms = explanations(workload).flatMap(([label, words]) => [element("dt", {}, label), element("dd", {}, words)]);
  const more = terms.length && element("tr", { className: "explanation" }, element("td", { colSpan: main.cells.length }, element("dl", {}, terms)));
  return element("tbody", { className: `v${rank}` }, main, more);
}

/** Up to `limit` rows, of which the first `kept` are there already. */
function draw(limit = shown, kept = 0) {
  const found = selected();
  const { lost, verdict, namespace, search, workload } = view;
  for (const input of byId("cards").querySelectorAll("input")) input.checked = input.value === `${lost ?? ""}`;
  for (const button of byId("tally").children) button.ariaPressed = button.value === verdict;
  byId("domain").value = lost ?? "";
  byId("namespace").value = namespace;
  if (byId("search").value !== search) byId("search").value = search;

  byId("heading").textContent = lost === null ? `Workloads by ${noun}, worst first` : `What losing ${domains[lost].heading} would cost`;
  const filters = [workload, verdict && `verdict “${verdict}”`, namespace && `namespace ${namespace}`, search && `matching “${search}”`].filter(Boolean);
  const first = found.length > limit ? `The first ${numbers.format(limit)} of ` : "";
  byId("status").textContent = `${first}${counted(found.length, "workload")}${filters.length ? `: ${filters.join(", ")}` : ""}.`;
  byId("clear").hidden = !filters.length;
  byId("more").hidden = found.length <= limit;
  byId("workloads").hidden = !found.length;
  if (!kept) byId("workloads").replaceChildren(headings());
  byId("workloads").append(...found.slice(kept, limit).map(rows));
}

function start() {
  drawTally();
  drawChoice();
  byId("meanings").querySelectorAll("dt").forEach((term, rank) => term.append(badge(rank)));
  const namespaces = [...new Set(workloads.map((each) => each.namespace))].sort();
  byId("namespace").append(new Option("All namespaces", ""));
  for (const name of namespaces) byId("namespace").append(new Option(name, name));
  byId("key").hidden = !hasColumns;
  byId("workloads").classList.toggle("wide", hasColumns && domains.length > 4);

  byId("domain").addEventListener("change", ({ target }) => change({ lost: target.value ? Number(target.value) : null }));
  byId("namespace").addEventListener("change", ({ target }) => change({ namespace: target.value, workload: "" }));
  byId("search").addEventListener("input", ({ target }) => change({ search: target.value, workload: "" }));
  byId("clear").addEventListener("click", () => {
    change({ verdict: "", namespace: "", search: "", workload: "" });
    byId("heading").focus();
  });
  byId("more").addEventListener("click", () => {
    const next = shown;
    shown += ROWS_AT_ONCE;
    draw(shown, next);
    byId("workloads").tBodies[next].querySelector("a").focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  addEventListener("hashchange", () => {
    readView();
    draw();
    byId("heading").focus();
  });
  addEventListener("beforeprint", () => draw(Math.max(shown, ROWS_PRINTED)));
  addEventListener("afterprint", () => draw());
  readView();
  draw();
}

start();
