
// Shogi moves in Japanese: as the Japan Shogi Association writes them, and as KIF does.
const PIECE_NAMES = { ...KANJI, "+L": "成香", "+N": "成桂", "+S": "成銀" };
const GOLDS = ["G", "+P", "+L", "+N", "+S"];

const rowOf = (square) => Math.floor(square / 9);
const placeOf = (usi) => "１２３４５６７８９"[usi[2] - 1] + RANK_KANJI[RANKS.indexOf(usi[3])];
const retakes = (usi, previous) => usi.slice(2, 4) === previous?.slice(2, 4);
const movedBy = ({ board }, usi) => (usi[1] === "*" ? usi[0] : board[squareOf(usi)].toUpperCase());

// As its own player sees it.
function stepOf(from, to, white) {
  const sign = white ? -1 : 1;
  return { forward: sign * (rowOf(from) - rowOf(to)), right: sign * ((to % 9) - (from % 9)) };
}

// Only to tell two such pieces apart, for which pins do not count.
function reaches(board, from, to) {
  const piece = board[from].toUpperCase(), { forward, right } = stepOf(from, to, isWhite(board[from]));
  const distance = Math.max(Math.abs(forward), Math.abs(right)), near = distance === 1;
  const straight = !forward || !right, diagonal = Math.abs(forward) === Math.abs(right);
  const isOpen = () => [...Array(distance).keys()].slice(1).every((n) => !board[from + (n * (to - from)) / distance]);
  if (GOLDS.includes(piece)) return near && (straight || forward > 0);
  if (piece === "S") return near && (diagonal || forward > 0);
  if (piece === "N") return forward === 2 && Math.abs(right) === 1;
  if (piece === "P" || piece === "L") return !right && forward > 0 && (near || (piece === "L" && isOpen()));
  return (near && piece[0] === "+") || (piece !== "K" && (piece.endsWith("R") ? straight : diagonal) && isOpen());
}

// What is added when another piece of its kind could have gone there too.
function distinction({ board, whiteToMove }, usi, piece) {
  const to = squareOf(usi.slice(2)), from = usi[1] === "*" ? -1 : squareOf(usi);
  const own = whiteToMove ? piece.toLowerCase() : piece;
  const others = [...board.keys()]
    .filter((square) => square !== from && board[square] === own && reaches(board, square, to))
    .map((square) => stepOf(square, to, whiteToMove));
  if (!others.length) return "";
  if (from < 0) return "打";
  const step = stepOf(from, to, whiteToMove), motion = ({ forward }) => "引寄上"[Math.sign(forward) + 1];
  if (others.every((other) => motion(other) !== motion(step))) return motion(step);
  if (piece === "+R" || piece === "+B") return step.right > others[0].right ? "左" : "右";
  if (!step.right) return "直";
  const side = step.right > 0 ? "左" : "右";
  return others.some((other) => other.right * step.right > 0) ? side + motion(step) : side;
}

function nameOf(position, usi, previous) {
  if (byId("letters").checked) return "";
  const piece = movedBy(position, usi), zone = position.whiteToMove ? /[g-i]/ : /[a-c]/;
  const couldPromote = usi[1] !== "*" && `+${piece}` in KANJI && zone.test(usi);
  return [
    position.whiteToMove ? "△" : "▲",
    retakes(usi, previous) ? "同" : placeOf(usi),
    PIECE_NAMES[piece],
    distinction(position, usi, piece),
    usi.endsWith("+") ? "成" : couldPromote ? "不成" : "",
  ].join("");
}

function kifText() {
  const [start, players, ending] = game.kif, position = readStart(game.start);
  const lines = moves.map(({ usi }, index) => {
    const place = retakes(usi, moves[index - 1]?.usi) ? "同　" : placeOf(usi), piece = PIECE_NAMES[movedBy(position, usi)];
    const origin = usi[1] === "*" ? "打" : `${usi.endsWith("+") ? "成" : ""}(${usi[0]}${RANKS.indexOf(usi[1]) + 1})`;
    play(position, usi);
    return `${String(index + 1).padStart(4)} ${place}${piece}${origin}`;
  });
  return [start, players, ...lines, ending, ""].join("\n");
}

// MLflow's frame allows neither a download nor navigator.clipboard.
byId("copy").onclick = () => {
  byId("copied").hidden = false;
  byId("kif").value = kifText();
  byId("kif").select();
  const done = document.execCommand("copy") ? `Game ${game.number} is copied. Paste` : "Copy this text, and paste";
  byId("copy-note").textContent = `${done} it into a shogi GUI.`;
};

