// An utterance cut into characters and words. Every offset here counts code points, never UTF-16 units.

// Whitespace as Python's str.split sees it, which differs from \s in a few control characters.
const BLANK = /^[\p{White_Space}\x1c-\x1f]*$/u;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

function segments(text, granularity) {
  let start = 0;
  return Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), ({ segment }) => {
    const piece = { text: segment, start, end: start + [...segment].length };
    start = piece.end;
    return piece;
  });
}

class Utterance {
  constructor(text) {
    this.text = text;
    this.points = [...text];
    this.length = this.points.length;
    this.rightToLeft = RIGHT_TO_LEFT.test(text);
    // A character is what a reader would call one: a letter with its marks, or a whole emoji.
    this.cells = segments(text, "grapheme");
    this.characters = this.cells.filter((cell) => !BLANK.test(cell.text));
    // Where a dictionary would have to guess at words, each character is one, so that a drag is predictable.
    this.words = segments(text, "word")
      .filter((word) => !BLANK.test(word.text))
      .flatMap((word) =>
        UNSPACED.test(word.text) ? this.characters.filter((c) => c.start >= word.start && c.end <= word.end) : [word],
      );
  }

  slice(start, end) {
    return this.points.slice(start, end).join("");
  }

  trim(start, end) {
    while (start < end && BLANK.test(this.points[start])) start++;
    while (start < end && BLANK.test(this.points[end - 1])) end--;
    return [start, end];
  }
}

// The span with one edge moved to the next unit (word or character), or null where it cannot go further.
function moveEdge(units, [start, end], edge, step) {
  const places = units.map((unit) => unit[edge]);
  const from = edge === "start" ? start : end;
  const to = step > 0 ? places.find((place) => place > from) : places.findLast((place) => place < from);
  if (to === undefined) return null;
  const span = edge === "start" ? [to, end] : [start, to];
  return span[0] < span[1] ? span : null;
}

// What one edit replaced: old code points start..end became `inserted`. The caret settles where "aa" became "aaa".
function difference(before, after, caret) {
  let tail = 0;
  const longestTail = Math.min(before.length, after.length - caret);
  while (tail < longestTail && before.points.at(-1 - tail) === after.points.at(-1 - tail)) tail++;
  let start = 0;
  const longestHead = Math.min(before.length, after.length) - tail;
  while (start < longestHead && before.points[start] === after.points[start]) start++;
  // Pasting over a text leaves the caret at its end, however little has changed.
  const room = Math.min(before.length, after.length) - start;
  while (tail < room && before.points.at(-1 - tail) === after.points.at(-1 - tail)) tail++;
  return { start, end: before.length - tail, inserted: after.points.slice(start, after.length - tail) };
}
