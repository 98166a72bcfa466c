// Steps through one game. Each kind of game has its own readStart, play, nameOf and drawPosition.
let game, moves, ply;

function loadGame(chosen, startAt = words(chosen.opening).length) {
  [game, moves] = [chosen, movesOf(chosen)];
  const position = readStart(game.start);
  moves.forEach((move, index) => {
    move.name = nameOf(position, move.usi, moves[index - 1]?.usi);
    play(position, move.usi);
  });
  const outcome = game.result === "draw" ? "Drawn" : `${game.names[game.result]} (${SIDES[game.result]}) won`;
  byId("ending").textContent = `Game ${game.number}, ${game.pairing}. ${outcome}: ${game.ending}.`;
  if (byId("game").valueAsNumber !== game.number) byId("game").value = game.number;
  byId("costliest").disabled = !factsOf(game).costliest;
  byId("copied")?.toggleAttribute("hidden", true);
  byId("moves").replaceChildren(...moves.map((move, index) => {
    const item = element("span", move.kind, "");
    const cost = move.kind === "exploratory" ? (move.cost ? `−${move.cost}` : move.cost === 0 ? "*" : "?") : "";
    item.append(...[index + 1, move.name, move.usi, cost].map((text) => element("i", "", text)));
    item.onclick = () => show(index + 1);
    return item;
  }));
  drawValues();
  show(startAt);
}

function drawValues() {
  const points = [{ after: moves[0]?.before ?? null }, ...moves]
    .map((move, index) => ({ ...move, at: `${index} ${100 - move.after}` }))
    .filter((point) => point.after !== null);
  byId("values").setAttribute("viewBox", `0 -4 ${moves.length + 1} 108`);
  byId("even").setAttribute("d", `M0 50H${moves.length + 1}`);
  byId("curve").setAttribute("d", points.map((point, index) => (index ? "L" : "M") + point.at).join(""));
  const marked = points.filter((point) => point.kind === "exploratory");
  byId("marks").setAttribute("d", marked.map((point) => `M${point.at}h0`).join(""));
}

function costText(move) {
  if (move?.kind !== "exploratory") return move?.kind ? "Part of the opening." : "";
  if (move.cost === null) return "Exploratory. Its cost is not known.";
  if (!move.cost) return "Exploratory. It cost nothing.";
  const had = move.side === "black" ? move.before : 100 - move.before;
  const points = `${move.cost} point${move.cost === 1 ? "" : "s"}`;
  return `Exploratory. It cost ${SIDES[move.side]} ${points}, from ${had}% to ${had - move.cost}%.`;
}

function show(wanted) {
  ply = Math.max(0, Math.min(moves.length, wanted));
  const position = readStart(game.start), last = moves[ply - 1];
  moves.slice(0, ply).forEach((move) => play(position, move.usi));
  drawPosition(position, last?.usi);

  const chance = last && last.after !== null ? ` Black's chance: ${last.after}%.` : "";
  const name = last?.name ? `${last.name} (${last.usi})` : last?.usi;
  byId("status").textContent = last ? `Move ${ply} of ${moves.length}: ${name}.${chance}` : "The start.";
  byId("cost").textContent = costText(last);
  byId("cursor").setAttribute("d", `M${ply} -4V104`);
  markCurrent(byId("moves"), byId("moves").children[ply - 1]);
}

// Scrolls the box alone, never the page.
function markCurrent(box, item) {
  box.querySelector(".current")?.classList.remove("current");
  item?.classList.add("current");
  const top = item?.offsetTop ?? 0, margin = 2 * (item?.offsetHeight ?? 0);
  box.scrollTop = Math.min(top - margin, Math.max(box.scrollTop, top + margin - box.clientHeight));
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
    const forBrowser = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (event.key !== key || forBrowser) return;
    event.preventDefault();
    show(target());
  });
}
byId("costliest").onclick = () => show(factsOf(game).costliest);
byId("values").onclick = (event) => {
  const box = byId("values").getBoundingClientRect();
  show(Math.round(((event.clientX - box.left) / box.width) * (moves.length + 1)));
};

