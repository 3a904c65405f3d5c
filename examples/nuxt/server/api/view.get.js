import { getFrame, getPage } from '../lib/content.js';

// The browser asks here and not the API, so the key stays on the server.
export default defineEventHandler(async (event) => {
  const path = String(getQuery(event).path ?? '');
  const [frame, page] = await Promise.all([getFrame(), getPage(path)]);
  return { ...frame, page };
});
