// Small pieces that the other files share.

export const byId = (id) => document.getElementById(id);

/** An element. Strings among its children become text, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The server's answer to a question, or the problem with it. */
export async function ask(topic, question) {
  try {
    const response = await fetch(`api/${topic}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(question),
    });
    if (response.status >= 500) return { problem: "priory failed to answer. See its terminal." };
    return await response.json();
  } catch {
    return { problem: "priory view has stopped. Start it again to go on." };
  }
}

/** Keeps one question in flight, and shows only the answer to the latest. Null asks nothing. */
export function latest(topic, show) {
  let wanted = null;
  let isBusy = false;
  return async (question) => {
    wanted = question;
    if (isBusy) return;
    isBusy = true;
    let asked, answer;
    while (wanted && asked !== wanted) answer = await ask(topic, (asked = wanted));
    isBusy = false;
    if (wanted) show(answer, asked);
  };
}
