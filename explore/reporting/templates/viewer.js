// Steps through games. Each game's own script has readStart, play and drawPosition.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("games").textContent);
let game, ply;

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function loadGame(index) {
  const [start, black, white, result, reason, opening, played, values] = data.games[index];
  const words = (text) => (text ? text.split(" ") : []);
  const first = words(opening).length, chances = atob(values);
  const whiteStarts = readStart(data.texts[start]).whiteToMove;
  const moves = [...words(opening), ...words(played)].map((word, number) => {
    const code = chances.charCodeAt(number - first), chance = code <= 100 ? code : null;
    const byWhite = whiteStarts !== (number % 2 === 1);
    return {
      text: word.replace("?", ""),
      kind: number < first ? "opening" : word.endsWith("?") ? "exploratory" : "",
      blackChance: byWhite && chance !== null ? 100 - chance : chance,
    };
  });
  const names = { black: data.texts[black], white: data.texts[white] };
  game = { start: data.texts[start], moves, names };

  const outcome = result === "draw" ? "Drawn" : `${names[result]} (${result}) won`;
  byId("ending").textContent = `${outcome}: ${reason.replaceAll("_", " ")}.`;
  byId("moves").replaceChildren(...moves.map((move, number) => {
    const mark = move.kind === "exploratory" ? " *" : "";
    const item = element("span", move.kind, `${String(number + 1).padStart(3)} ${move.text}${mark}`);
    item.onclick = () => show(number + 1);
    return item;
  }));
  drawValues();
  show(first);
}

function drawValues() {
  const points = game.moves
    .map((move, number) => ({ ...move, at: `${number + 1} ${100 - move.blackChance}` }))
    .filter((point) => point.blackChance !== null);
  byId("values").setAttribute("viewBox", `0 -4 ${game.moves.length + 1} 108`);
  byId("even").setAttribute("d", `M0 50H${game.moves.length + 1}`);
  byId("curve").setAttribute("d", points.map((point, index) => (index ? "L" : "M") + point.at).join(""));
  const marked = points.filter((point) => point.kind === "exploratory");
  byId("marks").setAttribute("d", marked.map((point) => `M${point.at}h0`).join(""));
}

function show(wanted) {
  ply = Math.max(0, Math.min(game.moves.length, wanted));
  const position = readStart(game.start), last = game.moves[ply - 1];
  game.moves.slice(0, ply).forEach((move) => play(position, move.text));
  drawPosition(position, last?.text);

  let status = last ? `Move ${ply} of ${game.moves.length}: ${last.text}` : "The start";
  if (last?.kind) status += ` (${last.kind})`;
  if (last && last.blackChance !== null) status += `. Black's chance: ${last.blackChance}%`;
  byId("status").textContent = status;
  byId("cursor").setAttribute("d", `M${ply} -4V104`);
  const list = byId("moves"), current = list.children[ply - 1];
  list.querySelector(".current")?.classList.remove("current");
  current?.classList.add("current");
  list.scrollTop = (current?.offsetTop ?? 0) - list.clientHeight / 2;
}

const steps = {
  first: ["Home", () => 0],
  back: ["ArrowLeft", () => ply - 1],
  forward: ["ArrowRight", () => ply + 1],
  last: ["End", () => Infinity],
};
for (const [id, [key, target]] of Object.entries(steps)) {
  byId(id).onclick = () => show(target());
  document.addEventListener("keydown", (event) => {
    if (event.key !== key || event.target === byId("game")) return;
    event.preventDefault();
    show(target());
  });
}
byId("values").onclick = (event) => {
  const box = byId("values").getBoundingClientRect();
  show(Math.round(((event.clientX - box.left) / box.width) * (game.moves.length + 1)));
};
byId("game").oninput = ({ target }) => {
  if (data.games[target.valueAsNumber - 1]) loadGame(target.valueAsNumber - 1);
};
loadGame(0);
