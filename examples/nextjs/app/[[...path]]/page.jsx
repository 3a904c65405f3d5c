import { notFound } from 'next/navigation';
import { getPage } from '../../lib/content.js';
import { Links } from '../links.jsx';

export default async function Page({ params }) {
  const { path = [] } = await params;
  const page = (await getPage(path.join('/'))) ?? notFound();
  return (
    <main>
      <title>{page.title}</title>
      <h1 id="title">{page.title}</h1>
      <p id="subtitle">{page.subtitle}</p>
      <article id="content" dangerouslySetInnerHTML={{ __html: page.content }} />
      <Links id="children" links={page.children} />
    </main>
  );
}
