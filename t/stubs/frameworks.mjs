// Runs an example front end's server code with the few parts of Next.js or Nuxt that it uses.
// Usage, in a copy of the example: node frameworks.mjs nextjs|nuxt. On the port in PORT it
// answers POST /api/revalidate, and GET /?path=... with that page as JSON.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

async function nextjs() {
  const { POST } = await import('./app/api/revalidate/route.js');
  const { getPage } = await import('./lib/content.js');

  async function receive(headers, body) {
    const request = new Request('http://localhost/', { method: 'POST', headers, body });
    return (await POST(request)).status;
  }
  return { receive, getPage };
}

async function nuxt() {
  const stored = new Map();
  // As in Nitro's storage, a key ends at a question mark, and a slash is a colon.
  const normal = (key) => key.split('?')[0].replace(/[/\\]/g, ':');
  Object.assign(globalThis, {
    defineEventHandler: (handler) => handler,
    getHeader: (event, name) => event.headers[name],
    readRawBody: async ({ body }, encoding = 'utf8') =>
      body.length === 0 ? undefined : encoding ? body.toString(encoding) : body,
    createError: (details) => Object.assign(new Error(), details),
    useStorage: () => ({
      getItem: async (key) => JSON.parse(stored.get(normal(key)) ?? 'null'),
      setItem: async (key, value) => stored.set(normal(key), JSON.stringify(value)),
      removeItem: async (key) => stored.delete(normal(key)),
    }),
  });
  const { default: handler } = await import('./server/api/revalidate.post.js');
  const { getPage } = await import('./server/lib/content.js');

  const receive = (headers, body) =>
    handler({ headers, body }).then(() => 200, (error) => error.statusCode ?? 500);
  return { receive, getPage };
}

const { receive, getPage } = await { nextjs, nuxt }[process.argv[2]]();

async function answer(request) {
  if (request.method === 'POST') return [await receive(request.headers, await buffer(request)), ''];
  const page = await getPage(new URL(request.url, 'http://localhost').searchParams.get('path'));
  return [page ? 200 : 404, JSON.stringify(page)];
}

createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [500, String(error)]);
  response.writeHead(status).end(body);
}).listen(Number(process.env.PORT), '127.0.0.1');
