import { expire } from '../../../lib/cache.js';
import { isAuthentic } from '../../../lib/signature.js';
import { staleTags } from '../../../lib/tags.js';

export async function POST(request) {
  const body = Buffer.from(await request.arrayBuffer());
  if (!isAuthentic(request.headers.get('x-mxheadless-signature'), body)) {
    return new Response('Bad signature', { status: 401 });
  }
  staleTags(JSON.parse(body)).forEach(expire);
  return new Response('OK');
}
