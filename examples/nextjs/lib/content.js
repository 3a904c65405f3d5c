import { unescape } from 'node:querystring';
import { read } from './cache.js';

const HOME = 'index.html';
// MODX's rewrite rules forbid these, and `..` would take the key to another endpoint.
const REFUSED_URI = /(^|\/)\.|[ \p{Cc}]/u;

const withoutOuterSlashes = (uri) => uri.replace(/^\/|\/$/g, '');
const encodePath = (uri) => uri.split('/').map(encodeURIComponent).join('/');

/** The page at a URL's path, with links to its children; null if there is none. */
export async function getPage(path) {
  const uri = withoutOuterSlashes(unescape(path)) || HOME;
  if (REFUSED_URI.test(uri)) return null;

  const query = 'fields=id,uri,pagetitle,content,isfolder&tv_fields=subtitle';
  const page = (await read(`/pages/${encodePath(uri)}/?${query}`, `mxheadless:uri:${uri}`))?.data;
  // The API also finds `about.html` as `about` or `About.html`, which no event would name.
  if (!page || withoutOuterSlashes(page.uri) !== uri) return null;

  return {
    title: page.pagetitle,
    subtitle: page.tvs?.subtitle ?? '',
    content: page.content ?? '',
    children: Number(page.isfolder) ? await getLinks(`filter[parent][eq]=${page.id}`) : [],
  };
}

/** What stands around every page. */
export async function getFrame() {
  const [menu, chunks, context] = await Promise.all([
    getLinks('filter[parent][eq]=0&filter[hidemenu][eq]=0'),
    read('/chunks?filter[name][eq]=footer&fields=snippet'),
    read('/contexts/web/settings'),
  ]);
  return { menu, footer: chunks.data[0]?.snippet ?? '', language: context.data.settings.cultureKey };
}

async function getLinks(filter) {
  const links = [];
  for (let page = 1; ; page++) {
    const query = `${filter}&fields=uri,pagetitle&sort=menuindex,id&limit=100&page=${page}`;
    const { data, meta } = await read(`/resources?${query}`);
    for (const { uri, pagetitle } of data) {
      links.push({ href: uri === HOME ? '/' : `/${encodePath(uri ?? '')}`, title: pagetitle });
    }
    // Past its largest offset the API gives the same rows again.
    if (!meta.has_more || links.length >= meta.total) return links;
  }
}
