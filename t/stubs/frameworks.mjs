// Runs the documented receivers with the few parts of Next.js and Nuxt that they use.
// Usage: node frameworks.mjs next|nuxt, with {"tags": [...], "requests": [...]} on standard input.
// Before each request one response is cached under each tag; the output says which were dropped.
import { readFileSync } from 'node:fs';

async function next() {
  const { revalidated } = await import('next/cache');
  const { POST } = await import('./app/api/revalidate/route.js');

  return async (tags, headers, body) => {
    revalidated.clear();
    const response = await POST(
      new Request('http://localhost/api/revalidate', { method: 'POST', headers, body }));
    return { status: response.status, dropped: tags.filter((tag) => revalidated.has(tag)) };
  };
}

async function nuxt() {
  const stored = new Map();
  let fetched = [];
  Object.assign(globalThis, {
    defineEventHandler: (handler) => handler,
    getHeader: (event, name) => event.headers.get(name) ?? undefined,
    readRawBody: async ({ body }, encoding = 'utf8') =>
      body.length === 0 ? undefined : encoding ? body.toString(encoding) : body,
    createError: (details) => Object.assign(new Error(), details),
    $fetch: async (url) => fetched.push(url),
    useStorage: () => ({
      getItem: async (key) => stored.get(key) ?? null,
      setItem: async (key, value) => stored.set(key, value),
      removeItem: async (key) => stored.delete(key),
      getKeys: async (base) => [...stored.keys()].filter((key) => key.startsWith(`${base}:`)),
    }),
  });
  const { fetchTagged } = await import('./server/utils/content.js');
  const { default: handler } = await import('./server/api/revalidate.post.js');

  async function refetched(tags) {
    fetched = [];
    for (const tag of tags) await fetchTagged(tag, tag);
    return fetched;
  }

  return async (tags, headers, body) => {
    await refetched(tags);
    const status = await handler({ headers: new Headers(headers), body }).then(
      () => 200, (error) => error.statusCode ?? String(error));
    return { status, dropped: await refetched(tags) };
  };
}

const receive = await { next, nuxt }[process.argv[2]]();
const { tags, requests } = JSON.parse(readFileSync(0));
const results = [];
for (const { headers, body } of requests) {
  results.push(await receive(tags, headers, Buffer.from(body, 'base64')));
}
console.log(JSON.stringify(results));
