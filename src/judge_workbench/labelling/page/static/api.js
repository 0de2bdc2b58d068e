// The link's fragment holds the key, the rater and the view, so a reload changes none of them.

const fragment = new URLSearchParams(location.hash.slice(1));
const PATIENCE_MS = 15_000;

export const link = {
  get: (name) => fragment.get(name),
  set(name, value) {
    if (value === null) fragment.delete(name);
    else fragment.set(name, value);
    history.replaceState(null, "", `#${fragment}`);
  },
};

/** `status` is 0 where nothing answered. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work later. A 403 can be another folder's server on this port. */
  get mayPass() {
    return this.status === 0 || this.status === 403 || this.status >= 500;
  }
}

export async function call(name, body, key = link.get("key")) {
  let response;
  try {
    response = await fetch(`/api/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${encodeURIComponent(key)}` },
      body: JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
      credentials: "omit",
      // Under no-referrer, some browsers send `Origin: null`.
      referrerPolicy: "same-origin",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new Failure("The server isn’t answering.", 0);
  }
  const { problem } = await response.json().catch(() => ({}));
  throw new Failure(problem ?? `The server failed (${response.status}): see the terminal.`, response.status);
}

/** A browser that the command started has a ticket, good once, in place of the key. */
export async function redeemTicket() {
  if (!link.get("ticket")) return;
  link.set("key", (await call("key", {}, link.get("ticket"))).key);
  link.set("ticket", null);
}
