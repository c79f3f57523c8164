// What `mms ui` tells the page through its link: the token, the memory's name, whether Undo works.

import { Client, Unauthorized } from "./mcp.js";

// Local storage lets reloads and new tabs work. Unlike a cookie, no other port can see it.
const KEY = "launch";

export function isLaunchLink() {
  return location.hash.startsWith("#token=");
}

/** Resolves to null if there is no token that the server takes. */
export async function connect() {
  const given = isLaunchLink() ? location.hash.slice(1) : null;
  if (given) history.replaceState(null, "", "#/");
  for (const text of [given, localStorage.getItem(KEY)].filter(Boolean)) {
    const launch = new URLSearchParams(text);
    const client = new Client(launch.get("token"));
    try {
      const tools = await client.toolNames();
      localStorage.setItem(KEY, text);
      return {
        client,
        name: launch.get("name"),
        canWrite: tools.includes("create_entities"),
        canUndo: launch.get("undo") !== "no",
      };
    } catch (error) {
      if (!(error instanceof Unauthorized)) throw error;
    }
  }
  localStorage.removeItem(KEY);
  return null;
}
