// The list of games, and its filters. Only one page of it is ever drawn.
const PAGE = 100;
const FILTERS = {
  "by-result": (game, value) => game.result === value || game.winner === value,
  "by-reason": (game, value) => game.ending === value,
  "by-pairing": (game, value) => game.pairing === value,
};
let listed = games, pageStart = 0;

const distinct = (some, key) => [...new Set(some.map((game) => game[key]))];
const passes = (game, id) => !byId(id).value || FILTERS[id](game, byId(id).value);

function offer(id, options) {
  const select = byId(id), chosen = select.value;
  select.replaceChildren(new Option("Any", ""), ...options.map(([value, text]) => new Option(text, value)));
  select.value = options.some(([value]) => value === chosen) ? chosen : "";
}

function offerResults() {
  const some = games.filter((game) => passes(game, "by-pairing"));
  const players = [["a", "The first named"], ["b", "The second named"]].map(([side, otherwise]) => {
    const names = distinct(some, side);
    return [side, `${names.length === 1 ? names[0] : otherwise} won`];
  });
  const selfPlay = some.every((game) => game.a === game.b);
  offer("by-result", [...(selfPlay ? [] : players), ["black", "Black won"], ["white", "White won"], ["draw", "Drawn"]]);
}

function filter() {
  offerResults();
  listed = games.filter((game) => Object.keys(FILTERS).every((id) => passes(game, id)));
  if (byId("by-cost").checked) listed.sort((one, other) => factsOf(other).cost - factsOf(one).cost);
  drawPage(0);
}

function drawPage(start) {
  pageStart = start;
  const page = listed.slice(start, start + PAGE);
  byId("list").replaceChildren(...page.map((shown) => {
    const { costliest, cost, length } = factsOf(shown), { number, names, result, ending } = shown;
    const outcome = result === "draw" ? "Drawn" : `${SIDES[result]} won`;
    const cells = [number, names.black, names.white, outcome, ending, length, costliest ? `${cost} at move ${costliest}` : "-"];
    const row = element("tr", "", "");
    row.append(...cells.map((text) => Object.assign(element("td", "", text), { title: text })));
    row.onclick = () => choose(shown);
    return row;
  }));
  const count = (number) => number.toLocaleString("en");
  const range = `${count(start + 1)} to ${count(start + page.length)} of ${count(listed.length)} games`;
  byId("listed").textContent = page.length ? range : "No game fits these filters.";
  byId("earlier").disabled = !start;
  byId("later").disabled = start + PAGE >= listed.length;
  byId("earlier").hidden = byId("later").hidden = listed.length <= PAGE;
  byId("previous-game").disabled = byId("next-game").disabled = listed.length < 2;
  markCurrent(byId("listing"), byId("list").children[page.indexOf(game)]);
}

function choose(chosen) {
  if (!chosen) return;
  if (!listed.includes(chosen)) {
    for (const id of Object.keys(FILTERS)) byId(id).value = "";
    filter();
  }
  loadGame(chosen, (byId("by-cost").checked && factsOf(chosen).costliest) || undefined);
  const place = listed.indexOf(chosen);
  drawPage(place - (place % PAGE));
}

for (const id of [...Object.keys(FILTERS), "by-cost"]) {
  byId(id).onchange = () => {
    filter();
    choose(listed[0]);
  };
}
for (const [id, step] of [["previous-game", -1], ["next-game", 1]]) {
  byId(id).onclick = () => choose(listed.at((listed.indexOf(game) + step) % listed.length));
}
byId("earlier").onclick = () => drawPage(pageStart - PAGE);
byId("later").onclick = () => drawPage(pageStart + PAGE);
byId("game").oninput = ({ target }) => choose(games.find((game) => game.number === target.valueAsNumber));
byId("game").onchange = () => (byId("game").value = game.number);

offer("by-reason", distinct(games, "ending").sort().map((text) => [text, text]));
offer("by-pairing", distinct(games, "pairing").map((text) => [text, text]));
offerResults();
choose(games[0]);
