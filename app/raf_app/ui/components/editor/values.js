// Choosing an implied value. A value is a string of JSON, and an offer is a slot's {type, values}.

const NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d{1,15})?$/;
const NUMERIC_TYPES = ["number", "duration", "money"];

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// A value as raf_core.data.notation.write_value gives it: text is in quotes only where it would read as something else.
function writeValue(value) {
  const text = JSON.parse(value);
  const isPlain = typeof text === "string" && /^[^\p{White_Space}\x1c-\x1f]+( [^\p{White_Space}\x1c-\x1f]+)*$/u.test(text);
  return isPlain && parsed(text) === null ? text : value;
}

function wantedValue({ type }) {
  if (type === "boolean") return "true or false";
  if (type === "duration") return "a number of seconds";
  return NUMERIC_TYPES.includes(type) ? "a number, such as 20 or 2.5" : "a value, known or new";
}

// The value that was typed, with the JSON type that suits the slot; null if the slot cannot take it.
function typedValue({ type, values }, typed) {
  const isBoolean = typed === "true" || typed === "false";
  if (type === "boolean") return isBoolean ? typed : null;
  if (NUMERIC_TYPES.includes(type)) return NUMBER.test(typed) ? typed : null;
  if (typeof parsed(typed) === "string") return JSON.stringify(parsed(typed));
  // Among values that are all text, 101 is text too.
  const takesText = type !== "text" || (values.length > 0 && values.every((value) => value.startsWith('"')));
  return !takesText && (isBoolean || NUMBER.test(typed)) ? typed : JSON.stringify(typed);
}

// The offered values that fit what was typed, best first, and the new value that it could be.
function findValues(label, offer, typed) {
  const query = typed.trim();
  if (!query) return offer.values.slice(0, SHOWN_OPTIONS).map((value) => ({ label, value }));
  const own = typedValue(offer, query);
  const matches = offer.values
    .map((value) => ({ label, value, rank: value === own ? -1 : matchRank(String(JSON.parse(value)), query) }))
    .filter(({ rank }) => rank < Infinity)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, SHOWN_OPTIONS);
  if (own === null || offer.values.includes(own)) return matches;
  // A number is never the beginning of another: 5 and Enter must not give 50.
  const fresh = { label, value: own, isNew: true };
  return NUMBER.test(query) && matches[0]?.rank !== 0 ? [fresh, ...matches] : [...matches, fresh];
}
