// Choosing a label by typing.

const SHOWN_OPTIONS = 12;

function wordsOf(name) {
  return name
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .split(/[\s_\-./:]+/)
    .filter(Boolean);
}

// Lower is better: the whole name, its beginning, the beginnings of its words, its initials, anywhere in it.
function matchRank(name, query) {
  if (name === query) return 0;
  const [have, want] = [wordsOf(name), wordsOf(query)];
  const [whole, typed] = [have.join(""), want.join("")];
  if (!typed) return name.includes(query) ? 5 : Infinity;
  const tests = [
    whole === typed,
    whole.startsWith(typed),
    want.every((piece) => have.some((word) => word.startsWith(piece))),
    have.map((word) => word[0]).join("") === typed,
    whole.includes(typed),
  ];
  return tests.indexOf(true) + 1 || Infinity;
}

// The known labels that fit what was typed, best first, and then the new labels that it could name.
function findOptions(labels, prefix, typed) {
  const known = labels.filter((label) => label.startsWith(prefix));
  const query = typed.trim().replace(new RegExp(`^${prefix}`, "i"), "");
  if (!query) return known.slice(0, SHOWN_OPTIONS).map((label) => ({ label }));
  const matches = known
    .map((label) => ({ label, rank: matchRank(nameOf(label), query) }))
    .filter(({ rank }) => rank < Infinity)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, SHOWN_OPTIONS);
  if (matches[0]?.rank <= 1) return matches;
  const shouted = labels.filter((label) => label === label.toUpperCase()).length * 2 >= labels.length;
  const conventional = shouted && /^[\p{L}\p{N}_ ]+$/u.test(query) ? [query.toUpperCase().replace(/ +/g, "_")] : [];
  const names = new Set([...conventional, query]);
  return [...matches, ...[...names].map((name) => ({ label: prefix + name, isNew: true }))];
}
