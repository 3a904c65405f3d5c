// Plain links: next/link would show pages and menus that the browser has kept.
export function Links({ id, links }) {
  return (
    <ul id={id}>
      {links.map(({ href, title }) => (
        <li key={href}><a href={href}>{title}</a></li>
      ))}
    </ul>
  );
}
