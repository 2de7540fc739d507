// Findings as an address spells them: one state, the states allowed, or each "state:weight".

/** @param {Findings} findings */
export function toQuery(findings) {
  const pairs = [...findings].flatMap(([name, texts]) => texts.map((text) => [name, text]));
  return new URLSearchParams(pairs).toString();
}

/** A state's weight in a finding, as text. @param {string[]} texts @param {string} state */
export function weightOf(texts, state) {
  if (texts.includes(state)) return "1";
  const own = texts.find((text) => text.slice(0, text.lastIndexOf(":") + 1) === `${state}:`);
  return own && texts.length > 1 ? own.slice(state.length + 1) : "0";
}

/** @param {string[]} texts @param {string} state */
export const isAllowed = (texts, state) => Number(weightOf(texts, state)) !== 0;

/**
 * The finding with one more state ruled out, or with that state allowed again. Empty is none.
 * @param {Card} card @param {string[] | undefined} texts @param {string} state
 */
export function ruledOut({ states }, texts, state) {
  const before = texts?.every((text) => states.includes(text)) ? texts : states;
  const allowed = states.filter((each) => before.includes(each) !== (each === state));
  if (!allowed.length) return states.filter((each) => each !== state);
  return allowed.length === states.length ? [] : allowed;
}

/** What follows a title, such as " = low". @param {Card | undefined} card @param {string[]} texts */
export function stated(card, texts) {
  const states = card?.states ?? [];
  if (texts.length === 1) return ` = ${texts[0]}`;
  if (texts.every((text) => states.includes(text))) {
    return ` ≠ ${states.filter((state) => !texts.includes(state)).join(", ")}`;
  }
  return ` weighted ${states.map((state) => weightOf(texts, state)).join(" : ")}`;
}
