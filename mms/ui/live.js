// Following the writes of every process that shares the memory.

// This resource changes with every write, and with nothing else.
const EVERYTHING = "memory://graph/summary";
const LONGEST_RETRY_MS = 15_000;

/**
 * A hidden tab lets go of its stream, since a browser allows one server only six connections.
 * `onChange` also runs on each new connection, for whatever was missed.
 */
export function follow(client, onChange, onConnected) {
  let listening;

  async function listen(signal) {
    let failures = 0;
    const onNews = () => {
      failures = 0;
      onConnected(true);
      onChange();
    };
    while (!signal.aborted) {
      // Whether the stream ends or breaks, the remedy is the same.
      await client.listen(EVERYTHING, onNews, signal).catch(() => {});
      if (signal.aborted) return;
      onConnected(false);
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
