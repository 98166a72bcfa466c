"use strict";
const KANJI = {
  P: "歩", L: "香", N: "桂", S: "銀", G: "金", B: "角", R: "飛", K: "玉",
  "+P": "と", "+L": "杏", "+N": "圭", "+S": "全", "+B": "馬", "+R": "龍",
};
const RANKS = "abcdefghi";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("games").textContent);
let game, ply;

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Without a Japanese font, every kanji is drawn as the same empty box.
function kanjiShow() {
  const [first, second] = [KANJI.P, KANJI.K].map((kanji) => {
    const canvas = document.createElement("canvas");
    canvas.getContext("2d").fillText(kanji, 0, 20);
    return canvas.toDataURL();
  });
  return first !== second;
}

const label = (piece) => (byId("letters").checked ? piece.toUpperCase() : KANJI[piece.toUpperCase()]);
const isWhite = (piece) => piece !== piece.toUpperCase();
const squareOf = (text) => RANKS.indexOf(text[1]) * 9 + 9 - Number(text[0]);

function readSfen(sfen) {
  const [placement, turn, held] = sfen.split(" ");
  const board = placement.match(/\d|\+?[a-z]/gi).flatMap((x) => (isNaN(x) ? x : Array(+x).fill("")));
  const hands = {};
  for (const [, count, piece] of held.matchAll(/(\d*)([a-z])/gi)) hands[piece] = Number(count || 1);
  return { board, hands, whiteToMove: turn === "w" };
}

// The moves were refereed when they were played, so they are only carried out here.
function play(position, move) {
  const { board, hands, whiteToMove } = position;
  const own = (piece) => (whiteToMove ? piece.toLowerCase() : piece.toUpperCase());
  const to = squareOf(move.slice(2));
  if (move[1] === "*") {
    hands[(board[to] = own(move[0]))] -= 1;
  } else {
    const from = squareOf(move), taken = own(board[to].slice(-1));
    if (taken) hands[taken] = (hands[taken] || 0) + 1;
    board[to] = (move[4] === "+" ? "+" : "") + board[from];
    board[from] = "";
  }
  position.whiteToMove = !whiteToMove;
}

function loadGame(index) {
  const [start, black, result, reason, opening, played, values] = data.games[index];
  const words = (text) => (text ? text.split(" ") : []);
  const first = words(opening).length, chances = atob(values);
  const whiteStarts = readSfen(data.starts[start]).whiteToMove;
  const moves = [...words(opening), ...words(played)].map((word, number) => {
    const code = chances.charCodeAt(number - first), chance = code <= 100 ? code : null;
    const byWhite = whiteStarts !== (number % 2 === 1);
    return {
      usi: word.replace("?", ""),
      kind: number < first ? "opening" : word.endsWith("?") ? "exploratory" : "",
      blackChance: byWhite && chance !== null ? 100 - chance : chance,
    };
  });
  const names = { black: data.names[black], white: data.names[black === "a" ? "b" : "a"] };
  game = { start: data.starts[start], moves, names };

  const outcome = result === "draw" ? "Drawn" : `${names[result]} (${result}) won`;
  byId("ending").textContent = `${outcome}: ${reason.replaceAll("_", " ")}.`;
  byId("moves").replaceChildren(...moves.map((move, number) => {
    const mark = move.kind === "exploratory" ? " *" : "";
    const item = element("span", move.kind, `${String(number + 1).padStart(3)} ${move.usi}${mark}`);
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

function drawPosition({ board, hands }, moved) {
  const cells = [..."987654321 "].map((file) => element("div", "", file));
  board.forEach((piece, square) => {
    const cell = element("div", "square", "");
    if (piece) cell.append(element("span", "piece", label(piece)));
    cell.dataset.piece = piece;
    cell.classList.toggle("white", isWhite(piece));
    cell.classList.toggle("promoted", piece[0] === "+");
    cell.classList.toggle("moved", square === moved);
    cells.push(cell);
    if (square % 9 === 8) cells.push(element("div", "", RANKS[(square - 8) / 9]));
  });
  byId("board").replaceChildren(...cells);
  for (const [side, sign, pieces] of [["black", "▲", "RBGSNLP"], ["white", "△", "rbgsnlp"]]) {
    const held = [...pieces].filter((piece) => hands[piece])
      .map((piece) => label(piece) + (hands[piece] > 1 ? hands[piece] : ""));
    byId(`${side}-hand`).textContent = `${sign} ${game.names[side]}: ${held.join(" ") || "no pieces in hand"}`;
  }
}

function show(wanted) {
  ply = Math.max(0, Math.min(game.moves.length, wanted));
  const position = readSfen(game.start), last = game.moves[ply - 1];
  game.moves.slice(0, ply).forEach((move) => play(position, move.usi));
  drawPosition(position, last && squareOf(last.usi.slice(2)));

  let status = last ? `Move ${ply} of ${game.moves.length}: ${last.usi}` : "The start";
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
byId("letters").checked = !kanjiShow();
byId("letters").onchange = () => show(ply);
loadGame(0);
