// Reads the games that viewer.py wrote into the page.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("games").textContent);
const SIDES = { black: "Black", white: "White" };

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const words = (text) => (text ? text.split(" ") : []);

// Only what the filters need is read at first.
const games = data.games.map(([number, facts, opening, played, values]) => {
  const [start, match, a, b, black, result, reason, ...kif] = facts.map((place) => data.texts[place]);
  const names = black === "a" ? { black: a, white: b } : { black: b, white: a };
  const winner = result === "draw" ? "" : (result === "black") === (black === "a") ? "a" : "b";
  const pairing = `${match && match !== a ? `${match}: ` : ""}${a} vs ${b}`;
  const ending = reason.replaceAll("_", " ");
  return { number, start, a, b, names, result, winner, reason, ending, pairing, kif, opening, played, values };
});

// A value is from before its move, so what a move did shows in the value of the reply.
function movesOf(game) {
  const opening = words(game.opening), values = atob(game.values), whiteStarts = words(game.start)[1] === "w";
  const texts = [...opening, ...words(game.played)];
  const sideAt = (ply) => (whiteStarts !== (ply % 2 === 1) ? "white" : "black");
  const blackChance = (ply) => {
    if (ply === texts.length && !data.cutShort.includes(game.reason)) return { black: 100, draw: 50, white: 0 }[game.result];
    const value = values.charCodeAt(ply - opening.length);
    return value <= 100 ? (sideAt(ply) === "black" ? value : 100 - value) : null;
  };
  return texts.map((text, ply) => {
    const side = sideAt(ply), before = blackChance(ply), after = blackChance(ply + 1);
    const kind = ply < opening.length ? "opening" : text.endsWith("?") ? "exploratory" : "";
    const next = after ?? blackChance(ply + 2); // an engine may have given no score
    const known = kind === "exploratory" && before !== null && next !== null;
    const cost = known ? Math.max(0, side === "black" ? before - next : next - before) : null;
    return { usi: text.replace("?", ""), side, kind, before, after, cost };
  });
}

// The number of the costliest exploratory move, or 0; its cost; and the game's length.
function factsOf(game) {
  if (!game.facts) {
    const costs = movesOf(game).map((move) => move.cost ?? -1), cost = Math.max(-1, ...costs);
    game.facts = { costliest: cost < 0 ? 0 : costs.indexOf(cost) + 1, cost, length: costs.length };
  }
  return game.facts;
}

