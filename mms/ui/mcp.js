// A client for MCP 2026-07-28 over Streamable HTTP, which needs no handshake and no session.

import { Refused } from "./problems.js";

const VERSION = "2026-07-28";
const META = {
  "io.modelcontextprotocol/protocolVersion": VERSION,
  "io.modelcontextprotocol/clientCapabilities": {},
  "io.modelcontextprotocol/clientInfo": { name: "mms ui", version: "1" },
};

const NO_ANSWER = "mms ui is not answering. If you stopped it, run it again for a new link.";
const EXPIRED = "This link has expired. Open the newest that mms ui printed.";

export class Unauthorized extends Error {}

export class Client {
  #token;
  #lastId = 0;

  constructor(token) {
    this.#token = token;
  }

  async call(name, args, signal) {
    const result = await this.#request("tools/call", { name, arguments: args }, signal);
    if (result.isError) throw new Refused(result.content[0].text, result.problem);
    return result.structuredContent;
  }

  /** Yields each page of a tool's result, for as long as the caller wants more. */
  async *pages(name, args, signal) {
    let cursor;
    do {
      const page = await this.call(name, { ...args, cursor }, signal);
      cursor = page.nextCursor;
      yield page;
    } while (cursor);
  }

  async read(uri, signal) {
    const { contents } = await this.#request("resources/read", { uri }, signal);
    return JSON.parse(contents[0].text);
  }

  /** The memory's `name`, the `flags` that choose it, and whether it `isMissing`. */
  async launch() {
    return (await this.#fetch("/launch", {})).json();
  }

  async keepsHistory() {
    return !(await this.call("read_history", { before: 1 })).historyOff;
  }

  async toolNames() {
    const { tools } = await this.#request("tools/list", {});
    return tools.map((tool) => tool.name);
  }

  async completeName(value) {
    const { completion } = await this.#request("completion/complete", {
      ref: { type: "ref/resource", uri: "memory://entities/{name}" },
      argument: { name: "name", value },
    });
    return completion.values;
  }

  /** Calls `onNews` once the subscription holds, and after each change, until the stream ends. */
  async listen(uri, onNews, signal) {
    const notifications = { resourceSubscriptions: [uri] };
    const response = await this.#post("subscriptions/listen", { notifications }, signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk; !(chunk = await reader.read()).done;) {
      const lines = (unfinished + chunk.value).split("\n");
      unfinished = lines.pop();
      if (lines.some((line) => line.startsWith("data:") && JSON.parse(line.slice(5)).method)) {
        onNews();
      }
    }
  }

  async #request(method, params, signal) {
    const { result, error } = await (await this.#post(method, params, signal)).json();
    // A body that had arrived is still handed over, and must not reach a view that was left.
    signal?.throwIfAborted();
    if (error) throw new Error(error.message);
    return result;
  }

  #post(method, params, signal) {
    const name = params.name ?? params.uri;
    const message = { jsonrpc: "2.0", id: ++this.#lastId, method };
    return this.#fetch("/mcp", {
      method: "POST",
      signal,
      headers: {
        Accept: "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": VERSION,
        "Mcp-Method": method,
        ...(name && { "Mcp-Name": name }),
      },
      body: JSON.stringify({ ...message, params: { ...params, _meta: META } }),
    });
  }

  async #fetch(path, request) {
    const { signal } = request;
    const Authorization = `Bearer ${encodeURIComponent(this.#token)}`;
    const headers = { ...request.headers, Authorization };
    const response = await fetch(path, { ...request, headers }).catch((error) => {
      throw signal?.aborted ? error : new Error(NO_ANSWER);
    });
    if (response.status === 401) throw new Unauthorized(EXPIRED);
    if (!response.ok) throw new Error(await response.text());
    return response;
  }
}
