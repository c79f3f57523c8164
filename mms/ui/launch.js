// The token that `mms ui` puts in its link, and what it then tells of this launch.

import { Client, Unauthorized } from "./mcp.js";

// Local storage lets reloads and new tabs work. Unlike a cookie, no other port can see it.
const KEY = "token";
const PREFIX = "#token=";

export function isLaunchLink() {
  return location.hash.startsWith(PREFIX);
}

/** Resolves to null if there is no token that the server takes. */
export async function connect() {
  const given = isLaunchLink() ? location.hash.slice(PREFIX.length) : null;
  if (given) history.replaceState(null, "", "#/");
  for (const token of [given, localStorage.getItem(KEY)].filter(Boolean)) {
    const client = new Client(token);
    try {
      const launch = await client.launch();
      localStorage.setItem(KEY, token);
      const canWrite = !launch.isMissing && (await client.toolNames()).includes("create_entities");
      const canUndo = canWrite && (await client.keepsHistory());
      return { ...launch, client, canWrite, canUndo };
    } catch (error) {
      if (!(error instanceof Unauthorized)) throw error;
    }
  }
  localStorage.removeItem(KEY);
  return null;
}
