// What is being looked at lives in the address, so that Back, reload and bookmarks work.

const listeners = [];

export function current() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { view, state: Object.fromEntries(new URLSearchParams(query)) };
}

// An address in the present tenant, unless the state names another.
export function link(view, state = {}) {
  const whole = { tenant: current().state.tenant, ...state };
  const query = new URLSearchParams(Object.entries(whole).filter(([, value]) => value));
  return query.size ? `#${view}?${query}` : `#${view}`;
}

// Listeners are called before this returns, so that the very next key finds the new view. A `hashchange` event
// would come later.
export function go(address, { replace = false } = {}) {
  if (replace || address === location.hash) history.replaceState(history.state, "", address);
  else history.pushState(null, "", address);
  for (const listener of listeners) listener({ isReturn: false, isNewEntry: !history.state });
}

export function onNavigation(listener) {
  listeners.push(listener);
  addEventListener("popstate", () => listener({ isReturn: true, isNewEntry: true }));
}

// A name for the present entry of the browser's history.
export function entryId() {
  if (!history.state) history.replaceState(`${Date.now()} ${Math.random()}`, "");
  return history.state;
}

export async function ask(name, question = {}, tenant = current().state.tenant) {
  const headers = { "content-type": "application/json" };
  if (tenant) headers["x-ctxmode-tenant"] = tenant;
  let reply;
  try {
    reply = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(question) });
  } catch {
    throw new Error("ctxmode does not answer. Start it again, and open the link that it prints.");
  }
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.message);
  return answer;
}
