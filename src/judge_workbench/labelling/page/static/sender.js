// One request at a time. One that fails is sent again until it works, and the page waits with it.

import { Failure, call } from "./api.js";
import { $, element, fill } from "./dom.js";

const RETRY_MS = 1000;
let [busy, waiting, timer] = [false, null, null];

export const isBusy = () => busy;
/** The request that failed and will be sent again, if any. */
export const unsent = () => waiting;

export function showProblem(...parts) {
  // Filling it with the same words would make a screen reader say them every second.
  if (element("p", ...parts.map((x) => x?.textContent ?? x)).textContent !== $("problem").textContent) {
    fill($("problem"), ...parts);
  }
}

/** A request is `{name, body(), done(reply), refused(failure), lead, restart}`. */
export async function send(request) {
  if (busy) return;
  clearTimeout(timer);
  busy = true;
  document.body.ariaBusy = "true";
  const reply = await call(request.name, request.body()).catch((failure) => failure);
  [busy, waiting] = [false, null];
  document.body.ariaBusy = null;
  if (!(reply instanceof Failure)) {
    showProblem();
    request.done(reply);
  } else if (reply.mayPass) {
    waiting = request;
    fill($("status"));
    const cure =
      reply.status === 0 && request.restart
        ? [" Start it again with ", element("code", request.restart), "."]
        : [];
    showProblem(
      element("b", request.lead),
      ` ${reply.message}`,
      ...cure,
      " Keep this tab open: it will carry on by itself.",
    );
    retryLater();
  } else {
    request.refused(reply);
  }
}

function retryLater() {
  // Moving on while someone types a note would turn the rest of it into shortcuts.
  timer = setTimeout(() => (document.activeElement === $("note") ? retryLater() : send(waiting)), RETRY_MS);
}
