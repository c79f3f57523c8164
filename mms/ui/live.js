// Following the writes of every process that shares the memory.

// This resource changes with every write, and with nothing else.
const EVERYTHING = "memory://graph/summary";
const LONGEST_RETRY_MS = 15_000;

/**
 * A hidden tab lets go of its stream, since a browser allows one server only six connections.
 * `onChange` also runs on each new connection, for whatever was missed. `onTrouble` is told why
 * there is no connection, or null once there is one.
 */
export function follow(client, onChange, onTrouble) {
  let listening;

  async function listen(signal) {
    let failures = 0;
    const onNews = () => {
      failures = 0;
      onTrouble(null);
      onChange();
    };
    while (!signal.aborted) {
      const error = await client.listen(EVERYTHING, onNews, signal).catch((failure) => failure);
      if (signal.aborted) return;
      // A stream that breaks off says nothing of use. The next attempt will.
      onTrouble((failures > 0 && error?.message) || "Trying again…");
      await sleep(retryDelay(failures++));
    }
  }

  function restart() {
    listening?.abort();
    listening = new AbortController();
    if (!document.hidden) listen(listening.signal);
  }

  document.addEventListener("visibilitychange", restart);
  restart();
}

/** Runs `work` once for any number of requests, and rests so that it never hogs the server. */
export function paced(work) {
  let isWanted = false;
  let isBusy = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted) {
      isWanted = false;
      const started = performance.now();
      await work();
      await sleep(Math.min(100 + 2 * (performance.now() - started), 5000));
    }
    isBusy = false;
  };
}

export function retryDelay(failures) {
  return Math.min(1000 * 2 ** failures, LONGEST_RETRY_MS);
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
