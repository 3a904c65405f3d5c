import { expire } from '../lib/cache.js';
import { isAuthentic } from '../lib/signature.js';
import { staleTags } from '../lib/tags.js';

export default defineEventHandler(async (event) => {
  const body = (await readRawBody(event, false)) ?? '';
  if (!isAuthentic(getHeader(event, 'x-mxheadless-signature'), body)) {
    throw createError({ statusCode: 401, statusMessage: 'Bad signature' });
  }
  await Promise.all(staleTags(JSON.parse(body)).map(expire));
  return 'OK';
});
