// Asking Python, which does all the inference.

export const link = {
  /** The version of the model that the page shows. */
  version: "",
  /** Called when the server has another version, or cannot be reached. */
  lost: () => {},
};

/**
 * The server's answer to a question, or the problem with it.
 * @template {keyof Replies} Topic
 * @param {Topic} topic
 * @param {object} question
 * @returns {Promise<Reply<Replies[Topic]>>}
 */
export async function ask(topic, question) {
  const { version } = link;
  let reply;
  try {
    const response = await fetch(`api/${topic}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ version, ...question }),
    });
    if (response.status >= 500) return { problem: "priory failed to answer. See its terminal." };
    reply = { ...(await response.json()), isUnreachable: response.status === 403 };
  } catch {
    reply = { problem: "priory has stopped. Start it again to go on.", isUnreachable: true };
  }
  if ((reply.isOutdated && version === link.version) || reply.isUnreachable) link.lost();
  return reply;
}

/**
 * Keeps one question in flight, and shows only the answer to the latest. Null asks nothing.
 * @template {keyof Replies} Topic
 * @param {Topic} topic
 * @param {(answer: Reply<Replies[Topic]>) => void} show
 */
export function latest(topic, show) {
  /** @type {object | null} */
  let wanted = null;
  let isBusy = false;
  return async (/** @type {object | null} */ question) => {
    wanted = question && { ...question, version: link.version };
    if (isBusy) return;
    isBusy = true;
    let asked = null;
    let answer = null;
    while (wanted && asked !== wanted) {
      asked = wanted;
      answer = await ask(topic, asked);
    }
    isBusy = false;
    if (wanted && answer && !("isOutdated" in answer)) show(answer);
  };
}
