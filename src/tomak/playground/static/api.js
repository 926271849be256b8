// Talking to the server.

export async function ask(route, request) {
  const options = request && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Is `tomak playground` still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The server failed with status ${response.status}.`);
  return answer;
}

/** Runs one job at a time and, of those that arrive meanwhile, only the last: fast typing never builds a queue. */
export function newestOnly() {
  let waiting = null;
  let running = false;
  return async (job) => {
    waiting = job;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await next();
      }
    } finally {
      running = false;
    }
  };
}
