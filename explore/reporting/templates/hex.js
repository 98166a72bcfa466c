// Hex for viewer.js.
const STONES = { black: "#1d2329", white: "#fff" };

function readStart(start) {
  return { size: Number(start.split(" ")[1]), stones: {}, whiteToMove: false };
}

function play(position, move) {
  position.stones[move] = position.whiteToMove ? "white" : "black";
  position.whiteToMove = !position.whiteToMove;
}

const nameOf = () => "";

function drawPosition({ size, stones }, lastMove) {
  const centre = (row, column) => [(column + row / 2) * Math.sqrt(3), row * 1.5];
  const letter = (column) => String.fromCharCode(97 + column);
  const corners = [0, 1, 2, 3, 4, 5].map((n) => [Math.sin((n * Math.PI) / 3), Math.cos((n * Math.PI) / 3)]);
  const [low, high] = [-0.95, size - 0.05], middle = centre((size - 1) / 2, (size - 1) / 2);
  const frame = [centre(low, low), centre(low, high), centre(high, high), centre(high, low)];
  const parts = frame.map((corner, n) =>
    `<polygon points="${corner} ${frame[(n + 1) % 4]} ${middle}" fill="${n % 2 ? STONES.white : STONES.black}"/>`);
  for (let row = 0; row < size; row++) {
    for (const [[x, y], text] of [[[centre(0, row)[0], -2.1], letter(row)], [centre(row, -1.5), row + 1]]) {
      parts.push(`<text x="${x}" y="${y}">${text}</text>`);
    }
    for (let column = 0; column < size; column++) {
      const name = letter(column) + (row + 1), stone = stones[name] ?? "";
      parts.push(`<g transform="translate(${centre(row, column)})" data-cell="${name}" data-stone="${stone}">
        <polygon points="${corners.join(" ")}" fill="${name === lastMove ? "#f6b04d" : "#f3d9a4"}"/>
        ${stone && `<circle r="0.66" fill="${STONES[stone]}"/>`}</g>`);
    }
  }
  const [width, height] = centre(size + 0.5, size + 0.5);
  byId("board").innerHTML = `<svg viewBox="-3.4 -3 ${width + 3} ${height + 3}">${parts.join("")}</svg>`;
  byId("white-hand").textContent = `○ ${game.names.white}: left to right`;
  byId("black-hand").textContent = `● ${game.names.black}: top to bottom`;
}
