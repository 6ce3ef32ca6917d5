// Requests to `editharness label`.

const PATIENCE_MS = 5000;
const RETRY_MS = 1000;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function attempt(path, options) {
  const stopper = new AbortController();
  const timer = setTimeout(() => stopper.abort(), PATIENCE_MS);
  try {
    const response = await fetch(path, { ...options, signal: stopper.signal });
    return { status: response.status, body: await response.json() };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

/** Ask until the server answers. Silence says nothing of what it did, so each one goes to `onSilence`. */
async function request(path, onSilence, choice) {
  const headers = { "Content-Type": "application/json" };
  const options = choice && { method: "POST", headers, body: JSON.stringify(choice) };
  for (;;) {
    const answer = await attempt(path, options);
    if (answer) return answer;
    onSilence();
    await sleep(RETRY_MS);
  }
}

const causeOf = ({ detail }) => (typeof detail === "string" ? detail : detail[0].msg);
