import { getFrame } from '../lib/content.js';
import { Links } from './links.jsx';

export default async function Layout({ children }) {
  const { menu, footer, language } = await getFrame();
  return (
    <html lang={language}>
      <body>
        <nav><Links id="menu" links={menu} /></nav>
        {children}
        <footer id="footer" dangerouslySetInnerHTML={{ __html: footer }} />
      </body>
    </html>
  );
}
