// Shogi for viewer.js.
const KANJI = {
  P: "歩", L: "香", N: "桂", S: "銀", G: "金", B: "角", R: "飛", K: "玉",
  "+P": "と", "+L": "杏", "+N": "圭", "+S": "全", "+B": "馬", "+R": "龍",
};
const RANKS = "abcdefghi", RANK_KANJI = "一二三四五六七八九";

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

function readStart(sfen) {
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

function drawPosition({ board, hands }, lastMove) {
  const moved = lastMove && squareOf(lastMove.slice(2));
  const cells = [..."987654321 "].map((file) => element("div", "", file));
  board.forEach((piece, square) => {
    const cell = element("div", "square", "");
    if (piece) cell.append(element("span", "piece", label(piece)));
    cell.dataset.piece = piece;
    cell.classList.toggle("white", isWhite(piece));
    cell.classList.toggle("promoted", piece[0] === "+");
    cell.classList.toggle("moved", square === moved);
    cells.push(cell);
    const rank = (square - 8) / 9;
    if (square % 9 === 8) cells.push(element("div", "", (byId("letters").checked ? "" : RANK_KANJI[rank]) + RANKS[rank]));
  });
  byId("board").replaceChildren(...cells);
  for (const [side, sign, pieces] of [["black", "▲", "RBGSNLP"], ["white", "△", "rbgsnlp"]]) {
    const held = [...pieces].filter((piece) => hands[piece])
      .map((piece) => label(piece) + (hands[piece] > 1 ? hands[piece] : ""));
    byId(`${side}-hand`).textContent = `${sign} ${game.names[side]}: ${held.join(" ") || "no pieces in hand"}`;
  }
}

byId("letters").checked = !kanjiShow();
byId("letters").onchange = () => loadGame(game, ply);
