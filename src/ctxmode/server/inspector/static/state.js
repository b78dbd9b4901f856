// What is being looked at lives in the address, so that Back, reload and bookmarks work.

export function current() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { view, state: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(view, state = {}) {
  const given = Object.entries({ tenant: current().state.tenant, ...state }).filter(([, value]) => value);
  return `#${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function ask(name, question = {}, tenant = current().state.tenant) {
  const reply = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(tenant && { "x-ctxmode-tenant": tenant }) },
    body: JSON.stringify(question),
  }).catch(() => {
    throw new Error("ctxmode does not answer. Start it again, and open the link that it prints.");
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.message);
  return answer;
}
