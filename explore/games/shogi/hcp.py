"""Reads dlshogi's 32-byte Huffman-coded positions. cshogi's reader trusts its input."""

HCP_BYTES = 32
SQUARES = 81
# Codes in the order that their bits are read. On the board, a colour bit follows, and then a
# promotion bit for all but gold. In hand the code loses its first bit, and two bits follow it.
_STEMS = {"P": "10", "L": "1100", "N": "1110", "S": "1101", "B": "111110", "R": "111111"}
ON_BOARD = {"0": "", "111100": "G", "111101": "g"} | {
    stem + colour + promoted: "+" * int(promoted) + (piece.lower() if int(colour) else piece)
    for piece, stem in _STEMS.items()
    for colour in "01"
    for promoted in "01"
}
_HAND_STEMS = {
    "P": "00",
    "L": "1000",
    "N": "1100",
    "S": "1010",
    "G": "1110",
    "B": "111110",
    "R": "111111",
}
_HAND = {
    stem + colour: piece.lower() if int(colour) else piece
    for piece, stem in _HAND_STEMS.items()
    for colour in "01"
}
# The pieces that a handicap leaves in the box. Each is marked with a dash.
_BOX = {"010": "-P", "10010": "-L", "11010": "-N", "10110": "-S", "10111": "-G"}
OFF_BOARD = _HAND | _BOX | {"1111000": "-B", "1111010": "-R"}


def sfen_of_hcp(record: bytes) -> str:
    """Unchecked SFEN. Raises ValueError if the bytes are no position."""
    if len(record) != HCP_BYTES:
        raise ValueError(f"it has {len(record)} bytes, not {HCP_BYTES}")
    number = int.from_bytes(record, "little")
    kings = {number >> 1 & 127: "K", number >> 8 & 127: "k"}
    bits = iter(f"{number:0256b}"[::-1][15:])

    def read(codes: dict[str, str]) -> str | None:
        code = ""
        for bit in bits:
            if (code := code + bit) in codes:
                return codes[code]
        if code:
            raise ValueError("it is not a Huffman-coded position")
        return None

    squares = [kings.get(square) or read(ON_BOARD) or "1" for square in range(SQUARES)]
    held = [piece for piece in iter(lambda: read(OFF_BOARD), None) if piece[0] != "-"]
    ranks = ("".join(squares[rank::9][::-1]) for rank in range(9))
    hands = "".join(f"{held.count(piece)}{piece}" for piece in dict.fromkeys(held))
    return f"{'/'.join(ranks)} {'bw'[number & 1]} {hands or '-'} 1"
