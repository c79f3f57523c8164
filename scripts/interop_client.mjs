// Drives mms with both TypeScript clients, on every transport and in every revision that each has.
// scripts/interop runs it: node interop_client.mjs CATALOGUE HTTP_URL SSE_URL STDIO_COMMAND...
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import * as current from "@modelcontextprotocol/client";
import * as currentStdio from "@modelcontextprotocol/client/stdio";
import * as older from "@modelcontextprotocol/sdk/client/index.js";
import * as olderSse from "@modelcontextprotocol/sdk/client/sse.js";
import * as olderStdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as olderHttp from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [catalogue, http, sse, command, ...args] = process.argv.slice(2);
const names = (listed) => listed.tools.map((tool) => tool.name);
const info = { name: "interop", version: "1" };
const revisions = {
  "2024-11-05": { supportedProtocolVersions: ["2024-11-05"] },
  "2025-03-26": { supportedProtocolVersions: ["2025-03-26"] },
  "2025-06-18": { supportedProtocolVersions: ["2025-06-18"] },
  "2025-11-25": {},
  "2026-07-28": { versionNegotiation: { mode: "auto" } },
};

function transports(sdk) {
  return Object.entries({
    stdio: () => new sdk.StdioClientTransport({ command, args }),
    http: () => new sdk.StreamableHTTPClientTransport(new URL(http)),
    sse: () => new sdk.SSEClientTransport(new URL(sse)),
  });
}

async function exercise(client, label) {
  const name = `東京 ${label}`;
  const entities = [{ name, entityType: "test", observations: ['Says "hi" \\ 😀'] }];
  // Once it has the list, a client checks each result against the tool's outputSchema.
  assert.deepEqual(names(await client.listTools()), names(JSON.parse(readFileSync(catalogue))));
  assert.ok(!(await client.callTool({ name: "create_entities", arguments: { entities } })).isError);
  const opened = await client.callTool({ name: "open_nodes", arguments: { names: [name] } });
  assert.deepEqual(JSON.parse(opened.content[0].text).entities, entities);
  assert.ok((await client.callTool({ name: "merge_entities", arguments: {} })).isError);

  const uri = `memory://entities/${encodeURIComponent(name)}`;
  const { contents } = await client.readResource({ uri });
  assert.deepEqual(JSON.parse(contents[0].text).entities, entities);
  await assert.rejects(client.readResource({ uri: "memory://nothing" }));
  assert.ok((await client.listResources()).resources.length);
  assert.ok((await client.listPrompts()).prompts.length);
  const prompt = await client.getPrompt({ name: "memory-review", arguments: { entity_name: name } });
  assert.ok(prompt.messages[0].content.text.includes(name));
  const [template] = (await client.listResourceTemplates()).resourceTemplates;
  const ref = { type: "ref/resource", uri: template.uriTemplate };
  const { completion } = await client.complete({ ref, argument: { name: "name", value: name } });
  assert.ok(completion.values.includes(name));

  await client.close();
  console.log(`ok  TypeScript ${label}`);
}

for (const [kind, open] of transports({ ...current, ...currentStdio })) {
  for (const [revision, options] of Object.entries(revisions)) {
    const client = new current.Client(info, options);
    await client.connect(open());
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    await exercise(client, `client 2 ${kind} ${revision}`);
  }
}
for (const [kind, open] of transports({ ...olderSse, ...olderStdio, ...olderHttp })) {
  const client = new older.Client(info);
  await client.connect(open());
  await exercise(client, `SDK 1 ${kind}`);
}
