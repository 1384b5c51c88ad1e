// Talking to `ragmeter view`. viewer/routes.py is the other end.

import { query } from "./route.js";

async function exchange(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The viewer does not answer. Is `ragmeter view` still running?");
  });
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  return content;
}

export function ask(route, params) {
  return exchange(`api/${route}?${query(params)}`);
}

export function send(route, body, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return exchange(`api/${route}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    ...options,
  });
}

/** Ask again and again, a pause after each answer. Return a function that stops it. */
export function poll(route, params, pauseMs, onAnswer, onError) {
  let stopped = false;
  const again = () => setTimeout(once, pauseMs);
  const once = () =>
    stopped ||
    ask(route, params)
      .then((answer) => stopped || onAnswer(answer))
      .catch(onError)
      .finally(again);
  again();
  return () => (stopped = true);
}
